#include "harness/check/lacks.h"

#include <map>

#include "harness/calls/case_id.h"
#include "harness/calls/dtypes.h"
#include "harness/check/refusals.h"
#include "harness/check/trial.h"
#include "harness/mutators/bases.h"
#include "harness/mutators/cpu_limits.h"
#include "harness/mutators/dtypes.h"
#include "harness/mutators/roles.h"
#include "harness/seeds/seeds.h"

namespace mpsgate {
namespace {

constexpr std::size_t kSeedsToTry = 3;

enum class Answer : std::uint8_t { kNone, kComputes, kRefuses };

// kNone where the call is no valid one.
Answer ask(const Call& call, const Target& target, const Context& context) {
  if (withheld(call, context) || cpu_mishandles(call, target.traits)) {
    return Answer::kNone;
  }
  auto otherwise = Answer::kNone;
  try {
    context.enter(Phase::kReference);
    Trial trial(call, target, context.seed);
    trial.run_reference();
    context.enter(Phase::kDevice);
    otherwise = Answer::kRefuses;
    trial.run(context.device);
    return Answer::kComputes;
  } catch (const std::exception&) {
    context.enter(Phase::kDevice);
    return otherwise;
  }
}

const std::vector<Call>& plain_seeds(const Call& call, const Target& target) {
  thread_local std::map<std::string, std::vector<Call>> by_overload;
  auto [entry, is_new] = by_overload.try_emplace(call.op);
  if (is_new) {
    entry->second = choose_bases(
        seeds_of(base_name(call.op))[call.op], target, kSeedsToTry);
  }
  return entry->second;
}

// The seed with the call's flags, and its backward pass if it has one.
Call in_form_of(const Call& call, Call seed) {
  for (const Argument& argument : call.arguments) {
    const auto* value = std::get_if<c10::IValue>(&argument.value);
    if (value != nullptr &&
        (value->isBool() || value->isString() || value->isDevice())) {
      set_argument(seed, argument);
    }
  }
  seed.variant =
      call.variant == Variant::kGrad ? Variant::kGrad : Variant::kAsWritten;
  for (const Slot& slot : slots_of(seed)) {
    const Operand* like = slot.in(call);
    slot.in(seed)->requires_grad = like != nullptr && like->requires_grad;
  }
  return seed;
}

Call with_dtypes_of(const Call& call, Call seed, const Traits& traits) {
  if (auto main = main_dtype(call); main && main_dtype(seed)) {
    to_dtype(*main, traits)(seed);
  }
  for (const Slot& slot : slots_of(seed)) {
    if (const Operand* like = slot.in(call)) {
      slot.in(seed)->dtype = like->dtype;
    }
  }
  for (const Argument& argument : call.arguments) {
    if (names_a_dtype(argument.name)) {
      set_argument(seed, argument);
    }
  }
  return seed;
}

} // namespace

bool refuses_when_plain(
    const Call& call,
    const Target& target,
    const Context& context) {
  Call plain{call.op, call.arguments, call.variant};
  for (Operand* operand : operands_of(plain)) {
    operand->layout = {};
    if (auto& pattern = operand->values.pattern; pattern == Pattern::kNan ||
        pattern == Pattern::kInfinite || pattern == Pattern::kExtremes ||
        pattern == Pattern::kWide) {
      pattern = Pattern::kUniform;
    }
  }
  // An internal op's operands may be valid only as they were recorded.
  return to_id(plain) == to_id(call) || !checks_its_arguments(target.traits) ||
      ask(plain, target, context) != Answer::kComputes;
}

bool lacks_these_dtypes(
    const Call& call,
    const Target& target,
    const Context& context) {
  bool shown = false;
  context.enter(Phase::kReference);
  const auto& seeds = plain_seeds(call, target);
  context.enter(Phase::kDevice);
  for (const Call& seed : seeds) {
    const Call form = in_form_of(call, seed);
    const Call retyped = with_dtypes_of(call, form, target.traits);
    if (to_id(retyped) == to_id(form)) {
      return false;
    }
    const Answer answer = ask(retyped, target, context);
    if (answer == Answer::kComputes) {
      return false;
    }
    shown = shown ||
        (answer == Answer::kRefuses &&
         ask(form, target, context) == Answer::kComputes);
  }
  return shown;
}

} // namespace mpsgate
