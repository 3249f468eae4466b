#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "harness/core/result.h"
#include "harness/engine/calls/call.h"
#include "harness/engine/calls/target.h"
#include "harness/engine/suite.h"

namespace mpsgate::engine {

// Runs a candidate. The shrinker itself calls no op, on the CPU or the device,
// so the predicate may do that in another process.
using Predicate = std::function<Answer(const Call&)>;

struct Shrunk {
  Call call;
  // "only when `self` has a storage offset and the dtype is bool". Each part
  // was seen to pass when taken away. Empty if nothing special is needed, or if
  // the search was stopped.
  std::string needs;
};

// The smallest call that still fails. `call` must fail, and `seed` is the one
// that its values are drawn from.
Shrunk shrink(
    const Call& call,
    const Target& target,
    const Predicate& predicate,
    std::uint64_t seed);

struct ShrunkFailure : Shrunk {
  Outcome outcome; // of the shrunk call
};

// The same for what check() gave, with every candidate checked in this process.
ShrunkFailure shrink_here(
    const Call& call,
    const Outcome& failure,
    const Target& target,
    const Context& context,
    std::chrono::duration<double> limit = std::chrono::seconds(10));

} // namespace mpsgate::engine
