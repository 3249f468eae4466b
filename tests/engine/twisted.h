#pragma once

#include <gmock/gmock.h>

#include "harness/engine/calls/case_id.h"
#include "harness/engine/check/check.h"
#include "oracles/evidence.h"

// Shows an oracle red and green: the device's side of an op is replaced by a
// function that is wrong, or legally different, in one way.
namespace mpsgate::engine {

// Gets the call's arguments and its right results, and may change either.
using Twist = std::function<void(Stack& arguments, Stack& results)>;
using Change = std::function<at::Tensor(const at::Tensor&)>;

// The failure's cause, the skip's reason, or "pass".
inline std::string verdict(
    const std::string& id,
    const std::function<void(const Target&, Stack&)>& on_device) {
  Call call = parse_id(id);
  const Target& real = target_of(call.op);
  Target target = real;
  target.on_device = [&](Stack& stack) { on_device(real, stack); };
  Outcome outcome = check(call, target, {});
  return outcome.verdict == Verdict::kPass ? "pass" : outcome.cause;
}

inline std::string twisted(const std::string& id, const Twist& twist) {
  return verdict(id, [&](const Target& real, Stack& stack) {
    Stack arguments = stack;
    real.reference(stack);
    twist(arguments, stack);
  });
}

inline std::string changed(const std::string& id, const Change& change) {
  return twisted(id, [&](Stack&, Stack& results) {
    results[0] = change(results[0].toTensor());
  });
}

inline std::string computed(const std::string& id, const Change& compute) {
  return twisted(id, [&](Stack& arguments, Stack& results) {
    results[0] = compute(arguments[0].toTensor());
  });
}

inline Change scaled(double factor) {
  return [factor](const at::Tensor& x) { return x * factor; };
}

} // namespace mpsgate::engine
