#include <ATen/ATen.h>
#include <torch/library.h>

#include <atomic>

#include "fixtures/counters.h"
#include "harness/engine/cases/cases.h"
#include "harness/engine/check/errors.h"
#include "harness/engine/device/device.h"

namespace mpsgate::engine {
namespace {

std::atomic<std::uint64_t> fallbacks;

// torch warns of its CPU fallback once per process at most. But cpu_fallback
// fetches its operands with aten::_to_cpu every time, and nothing else in
// libtorch's eager code calls that op.
std::vector<at::Tensor> count_fallback(
    c10::DispatchKeySet keys,
    at::TensorList tensors) {
  ++fallbacks;
  constexpr c10::DispatchKeySet kLater(
      c10::DispatchKeySet::FULL_AFTER, c10::DispatchKey::BackendSelect);
  return at::_ops::_to_cpu::redispatch(keys & kLater, tensors);
}

TORCH_LIBRARY_IMPL(aten, BackendSelect, library) {
  library.impl(at::_ops::_to_cpu::name, TORCH_FN(count_fallback));
}

Outcome run_caught(
    const std::function<Outcome(const Context&)>& run,
    const Context& context) {
  auto before = fallbacks.load();
  context.enter(Phase::kDevice);
  try {
    auto outcome = run(context);
    if (outcome.verdict == Verdict::kPass && fallbacks != before) {
      return Outcome::skip("torch's CPU fallback served it");
    }
    return outcome;
  } catch (const std::exception& error) {
    return judge_device_error(error);
  } catch (...) {
    return Outcome::fail("error", "an exception that is no std::exception");
  }
}

} // namespace

std::uint64_t cpu_fallbacks() {
  return fallbacks;
}

Outcome run_case(const Case& one, const Context& context) {
  auto skip = skip_for(one.hazard, context, context.allowed);
  return skip ? *skip : run_guarded(one.run, context);
}

Outcome run_guarded(
    const std::function<Outcome(const Context&)>& run,
    const Context& context) {
  auto outcome = run_caught(run, context);
  if (context.runner.source.empty()) {
    return outcome;
  }
  try {
    if (auto guess = take_device_guess(context.device); !guess.empty()) {
      return Outcome::skip("it rests on a guess at Apple's behaviour", guess);
    }
  } catch (const std::exception& fault) {
    return outcome.verdict == Verdict::kFail ? outcome
                                             : judge_device_error(fault);
  }
  return outcome;
}

} // namespace mpsgate::engine
