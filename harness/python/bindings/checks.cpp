#include "harness/engine/cases/cases.h"
#include "harness/engine/check/check.h"
#include "harness/engine/check/errors.h"
#include "harness/engine/device/device.h"
#include "harness/engine/mutators/mutate.h"
#include "harness/engine/mutators/mutators.h"
#include "harness/engine/shrink/shrink.h"
#include "harness/python/bindings/bindings.h"

namespace mpsgate::python {
namespace {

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

bool is_from_the_simulator(const std::string& message) {
  const std::runtime_error error(message);
  return is_not_modelled(error) || is_a_stray_access(error);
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
  const py::call_guard<py::gil_scoped_release, CaseScope> guard;
  module.def(
      "mutate",
      [](const std::vector<Call>& seeds, const Target& target,
         const Plan& plan) { return mutate(seeds, target, plan); },
      guard);
  module.def(
      "check",
      py::overload_cast<const Call&, const Target&, const Context&>(&check),
      guard);
  module.def("check_guarded", &check_guarded, guard);
  module.def("is_safe", &is_safe, guard);
  module.def("is_from_the_simulator", &is_from_the_simulator);
  module.def("may_hang", &may_hang, guard);
  module.def("with_backward", &with_backward, guard);
  module.def("shrink", &shrink_failure, guard);
}

} // namespace mpsgate::python
