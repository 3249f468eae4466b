#include "harness/engine/check/check.h"

#include "harness/engine/check/case_check.h"
#include "harness/engine/check/lacks.h"
#include "harness/engine/check/silence.h"

namespace mpsgate::engine {
namespace {

// Leaves its traces on the device. Its own case judges it.
void run_earlier(
    const Call& call,
    const Target& target,
    const Context& context) {
  Trial trial(call, target, context.seed);
  try {
    context.enter(Phase::kReference);
    trial.run_reference();
    context.enter(Phase::kDevice);
    trial.run(context.device);
  } catch (const std::exception&) {
    context.enter(Phase::kDevice);
  }
}

} // namespace

Outcome check(const Call& call, const Target& target, const Context& context) {
  if (auto skip = withheld(call, context)) {
    return *skip;
  }
  Silence silence;
  if (call.earlier) {
    run_earlier(
        *call.earlier,
        call.earlier->op == call.op ? target : target_of(call.earlier->op),
        context);
  }
  return CaseCheck(call, target, context).run();
}

Outcome check(const Call& call, const Context& context) {
  return check(call, target_of(call.op), context);
}

} // namespace mpsgate::engine
