#include <c10/core/AutogradState.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include "harness/engine/cases/cases.h"
#include "harness/engine/check/check.h"
#include "harness/engine/check/plain_reference.h"
#include "harness/engine/device/device.h"
#include "harness/engine/mutators/mutate.h"
#include "harness/engine/mutators/mutators.h"
#include "harness/engine/shrink/shrink.h"
#include "harness/python/bindings/bindings.h"

namespace mpsgate::python {
namespace {

// Gives the engine the thread that a worker has, whatever Python was in the
// middle of: no_grad, inference_mode, autocast, or another op's dispatch.
class AsInAWorker {
 public:
  AsInAWorker() {
    c10::AutogradState::set_tls_state({true, false, true, false});
  }
  AsInAWorker(const AsInAWorker&) = delete;
  AsInAWorker& operator=(const AsInAWorker&) = delete;
  ~AsInAWorker() {
    c10::AutogradState::set_tls_state(autograd_);
  }

 private:
  py::gil_scoped_release without_gil_;
  PlainReference plain_;
  c10::AutogradState autograd_ = c10::AutogradState::get_tls_state();
  c10::impl::ForceDispatchKeyGuard keys_{
      c10::default_included_set, c10::default_excluded_set};
};

Outcome
check_guarded(const Call& call, const Target& target, const Context& context) {
  return run_guarded(
      [&](const Context& inner) { return check(call, target, inner); },
      context);
}

// Whether the call can run with no supervisor behind it. Threads can crash
// torch's own MPS ops, on the simulator too.
bool is_safe(const Call& call, const Context& context) {
  auto hazard = hazard_of(call);
  return hazard != Hazard::kThreads && !skip_for(hazard, context, {});
}

bool may_hang(const Call& call, const Context& context) {
  return hazard_of(call) == Hazard::kHang && !is_safe(call, context);
}

std::optional<Call> with_backward(const Call& call, const Target& target) {
  const Base base{call, target, {}, Level::kSmoke};
  const Factor gradient = gradient_mutation(base);
  return gradient.empty() ? std::nullopt
                          : std::optional(base.with(gradient[0]));
}

auto shrink_failure(
    const Call& call,
    const Outcome& failure,
    const Target& target,
    const Context& context) {
  const ShrunkFailure shrunk = shrink_here(call, failure, target, context);
  return std::tuple(shrunk.call, shrunk.outcome, shrunk.needs);
}

} // namespace

void bind_checks(py::module_& module) {
  const py::call_guard<AsInAWorker> guard;
  module.def(
      "mutate",
      [](const std::vector<Call>& seeds, const Target& target,
         const Plan& plan) { return mutate(seeds, target, plan); },
      "seeds"_a, "target"_a, "plan"_a, guard);
  module.def(
      "check",
      py::overload_cast<const Call&, const Target&, const Context&>(&check),
      "call"_a, "target"_a, "context"_a, guard);
  module.def(
      "check_guarded", &check_guarded, "call"_a, "target"_a, "context"_a,
      guard);
  module.def("is_safe", &is_safe, "call"_a, "context"_a, guard);
  module.def("may_hang", &may_hang, "call"_a, "context"_a, guard);
  module.def("with_backward", &with_backward, "call"_a, "target"_a, guard);
  module.def(
      "shrink", &shrink_failure, "call"_a, "failure"_a, "target"_a, "context"_a,
      guard);
}

} // namespace mpsgate::python
