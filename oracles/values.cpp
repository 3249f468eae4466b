#include "oracles/oracles.h"

#include <ATen/ATen.h>

#include "oracles/budget.h"
#include "oracles/elements.h"
#include "oracles/open_answers.h"

namespace mpsgate::oracles {
namespace {

// A few trials clear almost every legal difference. Only a result that is about
// to fail pays for the rest.
constexpr std::array kTrialRounds{1, 3, 12};
// Past this many elements the last round would outlast a case's time limit.
constexpr std::int64_t kMostForAllRounds = 1 << 21;

constexpr const char* kTooWide =
    "the call is too ill conditioned to verify this result";

// For the bound that a known failure may set.
double size_of_error(
    const at::Tensor& expected,
    const at::Tensor& actual,
    const at::Tensor& wrong) {
  auto size = widen(expected).abs();
  auto error = (widen(actual) - widen(expected)).abs() /
      size.clamp_min(std::max(typical_size(size), 1.0));
  return error.masked_fill(~wrong, 0)
      .nan_to_num(INFINITY, INFINITY)
      .max()
      .item<double>();
}

Outcome failure(
    const Evidence& evidence,
    std::size_t result,
    const at::Tensor& excess) {
  const auto& actual = evidence.actual[result];
  auto wrong = excess > 0;
  auto finding = worst_element(
      Symptom::kWrongElements, excess, evidence.expected[result], actual);
  evidence.locate(finding, result);
  auto outcome =
      Outcome::found(finding.gradient ? "gradient" : "values", finding);
  if (left_unwritten(actual, wrong) && evidence.arguments.contains("out")) {
    outcome.cause = "unwritten";
  }
  outcome.wrong_map = map_of(wrong);
  outcome.error = size_of_error(evidence.expected[result], actual, wrong);
  return outcome;
}

// A range of integers is worked out in float32 and then cut, so a point that
// is nearly whole may end on either side.
at::Tensor is_a_cut_point(const Evidence& evidence, const at::Tensor& actual) {
  auto whole = [&](const char* name) {
    auto given = evidence.argument(name);
    auto number = given.isTensor() ? given.toTensor().item() : given.toScalar();
    return std::trunc(number.toComplexDouble().real());
  };
  auto points =
      at::linspace(whole("start"), whole("end"), actual.numel(), at::kDouble);
  double slack = largest(points) * 0x1p-21;
  auto low = points - slack;
  auto high = points + slack;
  if (evidence.traits.has(kRaisesBase)) {
    double base = evidence.argument("base").toDouble();
    auto power = at::pow(base, points);
    auto error = power.abs() *
        (std::abs(std::log(std::abs(base) + 0x1p-60)) * slack + 0x1p-19);
    low = power - error;
    high = power + error;
  }
  auto got = widen(actual).flatten();
  return ((got >= low.trunc()) & (got <= high.trunc())).view(actual.sizes());
}

// Judges one result after another, and makes each costly reference only once
// some result needs it.
class Judge {
 public:
  explicit Judge(const Evidence& evidence) : evidence_(evidence) {}

  Objection judge(std::size_t result) {
    const auto& cpu = evidence_.expected[result];
    const auto& actual = evidence_.actual[result];
    if (!cpu.defined() || cpu.numel() == 0 || same_bits(cpu, actual)) {
      return std::nullopt;
    }
    if (auto signs = wrong_zero_sign(evidence_, result); any_set(signs)) {
      return failure(evidence_, result, signs);
    }
    auto wrong = differs(cpu, actual);
    if (!any_set(wrong)) {
      return std::nullopt;
    }
    if (auto flushed = results_when_flushed(evidence_)) {
      wrong &= differs((*flushed)[result], actual);
    }
    if (is_inexact(cpu)) {
      wrong &= (widen(actual) != 0) |
          ~(widen(cpu).abs() < tiny_of(cpu.scalar_type()));
    }
    if (!is_inexact(cpu) && evidence_.traits.has(kSpacesPoints)) {
      wrong &= ~is_a_cut_point(evidence_, actual);
    }
    return !is_inexact(cpu) || is_moved(result)
        ? judge_exactly(result, wrong)
        : judge_by_budget(result, wrong);
  }

 private:
  Objection judge_exactly(std::size_t result, at::Tensor wrong) {
    const auto& actual = evidence_.actual[result];
    // A bound that selects an element may be rounded to its dtype first.
    if (auto rounded = actual.is_floating_point() && any_set(wrong)
            ? evidence_.rerun(
                  {.in_float64 = false, .round_scalars = actual.scalar_type()})
            : std::nullopt) {
      wrong &= differs((*rounded)[result], actual);
    }
    if (!any_set(wrong)) {
      return std::nullopt;
    }
    auto reason = undefined_by_inputs(evidence_);
    return reason ? Outcome::skip(*reason) : failure(evidence_, result, wrong);
  }

  Objection judge_by_budget(std::size_t result, const at::Tensor& suspect) {
    auto [excess, unverified] = errors_of(result, suspect);
    if (!any_set(excess > 0)) {
      return any_set(unverified) ? Objection(Outcome::skip(kTooWide))
                                 : std::nullopt;
    }
    budget_->allow_stalled_sums();
    excess = errors_of(result, excess > 0).excess;
    if (!any_set(excess > 0)) {
      return Outcome::skip("a half-precision sum this long may stall");
    }
    auto reason = undefined_by_inputs(evidence_);
    if (!reason) {
      reason =
          left_open(evidence_, result, excess > 0, budget_->reference(result));
    }
    return reason ? Outcome::skip(*reason) : failure(evidence_, result, excess);
  }

  bool is_moved(std::size_t result) {
    if (moved_.empty()) {
      moved_ = only_moves_data(evidence_);
    }
    return moved_[result];
  }

  Budget::Errors errors_of(std::size_t result, at::Tensor suspect) {
    const auto& actual = evidence_.actual[result];
    auto cpu = widen(evidence_.expected[result]);
    auto dtype = actual.scalar_type();
    // Within the budget's first term of the CPU, no float64 run is needed.
    suspect = suspect &
        ~((widen(actual) - cpu).abs() <
          cpu.abs() * (ulps_allowed(dtype) * epsilon_of(dtype) * 0.75));
    if (!any_set(suspect)) {
      return {suspect, suspect};
    }
    if (!budget_) {
      budget_.emplace(evidence_);
    }
    suspect &= ~nonfinite_agrees(evidence_, result, budget_->reference(result));
    bool huge = std::ranges::any_of(evidence_.inputs, [](const auto& input) {
      return input.numel() > kMostForAllRounds;
    });
    while (true) {
      auto errors = budget_->errors(result, actual);
      errors.excess.masked_fill_(~suspect, 0);
      errors.unverified &= suspect;
      if (!any_set((errors.excess > 0) | errors.unverified) ||
          round_ == kTrialRounds.size() - (huge ? 1 : 0)) {
        return errors;
      }
      budget_->add_trials(kTrialRounds.at(round_++));
    }
  }

  const Evidence& evidence_;
  std::vector<bool> moved_;
  std::optional<Budget> budget_;
  std::size_t round_ = 0;
};

} // namespace

Objection judge_values(Evidence evidence) {
  // Each of these replaces an answer that it has found legal with the CPU's.
  for (auto settle :
       {settle_ties, settle_tied_gradients, settle_collisions,
        settle_factorisation}) {
    if (auto objection = settle(evidence)) {
      auto reason = undefined_by_inputs(evidence);
      return reason ? Outcome::skip(*reason) : objection;
    }
  }
  Judge judge(evidence);
  Objection too_wide;
  for (std::size_t result = 0; result < evidence.expected.size(); ++result) {
    auto objection = judge.judge(result);
    // One result that cannot be verified excuses no other.
    if (objection && objection->cause == kTooWide) {
      too_wide = objection;
    } else if (objection) {
      return objection;
    }
  }
  return too_wide;
}

} // namespace mpsgate::oracles
