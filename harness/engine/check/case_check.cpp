#include "harness/engine/check/case_check.h"

#include <ATen/ATen.h>

#include "harness/engine/check/check.h"
#include "harness/engine/check/errors.h"
#include "harness/engine/check/history.h"
#include "harness/engine/check/lacks.h"
#include "harness/engine/check/reference.h"
#include "harness/engine/device/device.h"
#include "oracles/elements.h"
#include "oracles/oracles.h"

namespace mpsgate::engine {

namespace {

// A smaller draw says too little to be worth many repeats, and a larger one
// costs too much. A /repeated case has them at any size.
constexpr std::int64_t kEnoughToSample = 1000;
constexpr std::int64_t kMostToSample = 4200;
constexpr std::int64_t kTooManyForChance = 32;

bool same_sizes(const Observation& left, const Observation& right) {
  return std::ranges::equal(
      values_of(left), values_of(right),
      [](const auto& one, const auto& other) {
        return !one.defined() ||
            (other.defined() && one.sizes() == other.sizes());
      });
}

bool same_values(const Observation& expected, const Observation& actual) {
  return std::ranges::equal(
      expected.results, actual.results,
      [](const Result& left, const Result& right) {
        return !left.value.defined() || left.value.numel() == 0 ||
            (right.value.defined() &&
             left.value.sizes() == right.value.sizes() &&
             same_bits(left.value, right.value));
      });
}

} // namespace

bool CaseCheck::cpu_computes() {
  if (std::exchange(has_reference_, true)) {
    return !refusal_;
  }
  context_.enter(Phase::kReference);
  if (target_.traits.random) {
    seed_generators(c10::kCPU, context_.seed);
  }
  try {
    expected_ = trial_.run_reference();
    draws_ = target_.traits.random && !expected_.results.empty() &&
        cpu_generator_used();
  } catch (const std::invalid_argument&) {
    throw;
  } catch (const std::exception&) {
    refusal_ = std::current_exception();
  }
  return !refusal_;
}

Outcome CaseCheck::run() {
  if (!cpu_computes()) {
    try {
      std::rethrow_exception(refusal_);
    } catch (const std::exception& refusal) {
      return check_refusal(refusal);
    }
  }
  try {
    context_.enter(Phase::kDevice);
    auto objection = draws_ ? check_random() : check_deterministic();
    return objection.value_or(Outcome::pass());
  } catch (const std::exception& error) {
    return judge_error(error);
  }
}

Objection CaseCheck::judge(const Observation& actual) const {
  auto objection = judge_structure(actual);
  return objection ? objection : judge_results(actual);
}

Outcome CaseCheck::judge_error(const std::exception& error) const {
  if (is_not_modelled(error)) {
    return judge_device_error(error);
  }
  auto excuse = may_be_refused(error, call_, target_.traits);
  if (!excuse && (lacks_the_op(error) || device_works(context_.device))) {
    excuse = find_lack(error, call_, values_of(expected_), target_, context_);
  }
  return excuse ? *excuse : device_raised(error);
}

Outcome CaseCheck::check_refusal(const std::exception& refusal) {
  if (!context_.send_invalid_calls) {
    return not_sent();
  }
  context_.enter(Phase::kDevice);
  try {
    trial_.run(context_.device);
  } catch (const std::exception& error) {
    if (is_not_modelled(error)) {
      return judge_device_error(error);
    }
    if (is_a_stray_access(error)) {
      auto fault = device_raised(error);
      fault.cause = "GPU fault";
      return fault;
    }
    // It never came to look at what is wrong with the call.
    bool lacks = lacks_the_op(error) ||
        (reports_a_lack(error) && !reports_a_lack(refusal));
    return lacks ? stated_lack(error) : Outcome::pass();
  }
  if (is_valid_out_of_place()) {
    return Outcome::skip("only the device computes this in place");
  }
  auto outcome = judge_missing_error(refusal);
  return outcome.verdict == Verdict::kFail && refusal_is_of_one_kernel()
      ? Outcome::skip("the CPU refuses this only in some layouts")
      : outcome;
}

// The CPU's kernels for one op can check different things.
bool CaseCheck::refusal_is_of_one_kernel() const {
  if (!target_.traits.has(kAttention)) {
    return false;
  }
  Call plain = call_;
  for (Operand* operand : operands_of(plain)) {
    operand->layout = {};
  }
  return cpu_accepts(plain);
}

bool CaseCheck::cpu_accepts(const Call& call) const {
  context_.enter(Phase::kJudging);
  try {
    reference_results(call, target_);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

// The CPU refuses an in-place call whose result does not fit `self`. A device
// may grow `self` instead, as torch's own composite ops do.
bool CaseCheck::is_valid_out_of_place() const {
  return &trial_.called() == target_.in_place && cpu_accepts(call_);
}

MetadataRules CaseCheck::metadata_rules() const {
  MetadataRules rules;
  rules.strides = (plain_argument(call_, "memory_format").isInt() &&
                   call_.variant == Variant::kAsWritten) ||
      target_.traits.has(kPromisesStrides);
  const auto& returns = target_.schema.returns();
  auto device = plain_argument(call_, "device");
  if (!context_.device.is_cpu() && !returns.empty() &&
      !target_.traits.has(kReturnsOnHost)) {
    rules.first_is_a_tensor =
        returns[0].type()->kind() == c10::TypeKind::TensorType;
    if (device.isDevice()) {
      rules.on_host = device.toDevice().is_cpu();
    } else if (
        !has_host_operand(call_) &&
        (!operands_of(call_).empty() ||
         target_.schema.argumentIndexWithName("device"))) {
      rules.on_host = false;
    }
  }
  return rules;
}

// All that does not depend on which values are right.
Objection CaseCheck::judge_structure(const Observation& actual) const {
  const auto& returns = trial_.called().schema.returns();
  bool transfers =
      has_host_operand(call_) || plain_argument(call_, "device").isDevice();
  bool promised = !returns.empty() && returns[0].alias_info() != nullptr &&
      (returns[0].alias_info()->isWrite() || !transfers);
  if (auto objection = judge_metadata(expected_, actual, metadata_rules())) {
    return objection;
  }
  if (auto objection = judge_aliasing(expected_, actual, promised)) {
    return objection;
  }
  return judge_memory(trial_.images(), trial_.written(), expected_, actual);
}

Objection CaseCheck::judge_results(const Observation& actual) const {
  if (same_values(expected_, actual) ||
      target_.traits.has(kReturnsUninitialised)) {
    return std::nullopt;
  }
  context_.enter(Phase::kJudging);
  auto objection = judge_values(trial_.evidence(expected_, actual));
  if (objection && objection->verdict == Verdict::kFail) {
    objection = judge_by_plain_layout(actual, *objection);
  }
  if (objection && objection->verdict == Verdict::kFail && grows_in_place()) {
    objection = Outcome::skip("the CPU grows `self`, with no values for it");
  }
  if (objection && objection->verdict == Verdict::kFail &&
      !reference_repeats()) {
    objection = Outcome::skip("the CPU's own result changes from run to run");
  }
  context_.enter(Phase::kDevice);
  return objection;
}

bool CaseCheck::grows_in_place() const {
  return &trial_.called() == target_.in_place &&
      expected_.results.at(0).value.numel() >
      c10::multiply_integers(operands_of(call_).at(0)->sizes);
}

// False where the CPU returns memory that it never wrote.
bool CaseCheck::reference_repeats() const {
  poison_free_blocks(values_of(expected_), c10::kCPU);
  Trial again(call_, target_, context_.seed);
  return same_values(expected_, again.run_reference());
}

// The CPU has layout bugs of its own. Its answer for contiguous operands is
// just as much the right one.
Objection CaseCheck::judge_by_plain_layout(
    const Observation& actual,
    const Outcome& failure) const {
  Call plain = call_;
  bool changed = false;
  auto make_plain = [&](Layout& layout) {
    // Elements that overlap would get other values.
    if (layout.arrangement != Arrangement::kExpanded &&
        layout.arrangement != Arrangement::kStrided) {
      changed = std::exchange(layout, {}) != Layout{} || changed;
    }
  };
  make_plain(plain.result_layout);
  for (Operand* operand : operands_of(plain)) {
    make_plain(operand->layout);
  }
  if (!changed || target_.traits.has(kReadsLayout)) {
    return failure;
  }
  Trial trial(plain, target_, context_.seed);
  auto expected = trial.run_reference();
  if (same_values(expected, expected_) || !same_sizes(expected, actual)) {
    return failure;
  }
  auto objection = judge_values(trial.evidence(expected, actual));
  return objection && objection->verdict == Verdict::kFail ? failure
                                                           : objection;
}

Objection CaseCheck::check_deterministic() const {
  for (const Observation& actual :
       run_timeline(timeline_of(trial_, expected_), trial_, context_.device)) {
    if (auto objection = judge(actual)) {
      return objection;
    }
  }
  if (call_.history != History::kLeak) {
    return std::nullopt;
  }
  auto leak = judge_leak(
      [&] { trial_.run(context_.device); },
      [&] { return bytes_in_use(context_.device); });
  return leak || sees_memory_of(context_.device)
      ? leak
      : Outcome::skip("this device's memory cannot be measured");
}

Objection CaseCheck::check_random() {
  // Another seed than the CPU's, so that a shared stream proves nothing.
  auto seed = context_.seed + 1;
  bool seeded = seed_generators(context_.device, seed);
  auto actual = trial_.run(context_.device);
  if (auto objection = judge_structure(actual)) {
    return objection;
  }
  auto elements = expected_.results[0].value.numel();
  bool many = call_.history == History::kRepeated ||
      (elements >= kEnoughToSample && elements <= kMostToSample &&
       (call_.variant == Variant::kAsWritten ||
        call_.variant == Variant::kInPlace || call_.variant == Variant::kGrad));
  Draws draws{
      .device = {values_of(actual), values_of(trial_.run(context_.device))}};
  // Two equal draws are suspect: the device may not have drawn at all.
  many = many ||
      (elements >= kTooManyForChance &&
       same_bits(draws.device[0][0], draws.device[1][0]) &&
       elements <= kMostToSample);
  while (many && draws.device.size() < draws_for(elements)) {
    draws.device.push_back(values_of(trial_.run(context_.device)));
  }
  seed_generators(context_.device, seed);
  draws.reseeded = values_of(trial_.run(context_.device));
  // A device with no generator of its own may still draw from the CPU's.
  bool unseeded = !seeded && !same_bits(draws.reseeded[0], draws.device[0][0]);
  if (unseeded) {
    draws.reseeded.clear();
  }
  context_.enter(Phase::kJudging);
  seed_generators(c10::kCPU, seed + 1);
  while (many && draws.cpu.size() < draws.device.size()) {
    draws.cpu.push_back(values_of(trial_.run_reference()));
  }
  auto objection = judge_random(trial_.evidence(expected_, actual), draws);
  return !objection && unseeded
      ? Outcome::skip("the device has no generator to seed")
      : objection;
}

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
