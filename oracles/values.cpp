#include "oracles/values.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "oracles/budget.h"
#include "oracles/collisions.h"
#include "oracles/elements.h"
#include "oracles/factorisations.h"
#include "oracles/intermediates.h"
#include "oracles/memory.h"
#include "oracles/movement.h"
#include "oracles/names.h"
#include "oracles/open_results.h"
#include "oracles/special_values.h"
#include "oracles/ties.h"

namespace mpsgate {
namespace {

// A few trials clear almost every legal difference. Only a result that is about
// to fail pays for the rest.
constexpr std::array kTrialRounds{1, 3, 12};

Outcome failure(
    const Evidence& evidence,
    std::size_t result,
    const at::Tensor& excess) {
  const auto& actual = evidence.actual[result];
  bool gradient = result >= evidence.first_gradient;
  auto wrong = excess > 0;
  const char* kind = gradient ? "gradient" : "values";
  auto outcome = Outcome::fail(
      left_unwritten(actual, wrong) && evidence.arguments.contains("out")
          ? "unwritten"
          : kind,
      fmt::format(
          "{} {}: {}", gradient ? "gradient" : "result",
          gradient ? result - evidence.first_gradient : result,
          describe_worst(excess, evidence.expected[result], actual)));
  outcome.wrong_map = map_of(wrong);
  return outcome;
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
    // These compute in floating point and then truncate.
    if (!is_inexact(cpu) &&
        is_one_of(evidence_.traits.name, {"linspace", "logspace"})) {
      wrong &=
          (widen(actual) - widen(cpu)).abs() > 1 + widen(cpu).abs() * 0x1p-19;
    }
    bool exact = !is_inexact(cpu) || is_moved(result);
    auto excess = exact ? wrong : over_budget(result, wrong);
    if (!any_set(excess > 0)) {
      return std::nullopt;
    }
    if (!exact) {
      budget_->allow_stalled_sums();
      excess = over_budget(result, excess > 0);
      if (!any_set(excess > 0)) {
        return Outcome::skip("a half-precision sum this long may stall");
      }
    }
    if (result >= evidence_.first_gradient && has_no_derivative(evidence_)) {
      return Outcome::skip("a NaN input has no defined gradient");
    }
    if (auto reason = undefined_by_inputs(evidence_)) {
      return Outcome::skip(*reason);
    }
    bool only_overflowed = !any_set((excess > 0) & widen(actual).isfinite());
    if (!exact &&
        (may_overflow_inside(evidence_) ||
         (only_overflowed && partial_sum_may_overflow(evidence_, result)))) {
      return Outcome::skip(
          "inputs this large may overflow on the way to the result");
    }
    if (!exact && is_complex_edge(evidence_, result)) {
      return Outcome::skip("complex arithmetic on infinities is left open");
    }
    return failure(evidence_, result, excess);
  }

 private:
  bool is_moved(std::size_t result) {
    if (moved_.empty()) {
      moved_ = only_moves_data(evidence_);
    }
    return moved_[result];
  }

  at::Tensor over_budget(std::size_t result, at::Tensor suspect) {
    const auto& actual = evidence_.actual[result];
    auto cpu = widen(evidence_.expected[result]);
    auto dtype = actual.scalar_type();
    // Within the budget's first term of the CPU, no float64 run is needed.
    suspect &=
        ~((widen(actual) - cpu).abs() <
          cpu.abs() * (ulps_allowed(dtype) * epsilon_of(dtype) * 0.75));
    if (!any_set(suspect)) {
      return suspect;
    }
    if (!budget_) {
      budget_.emplace(evidence_);
    }
    suspect &= ~nonfinite_agrees(evidence_, result, budget_->reference(result));
    while (true) {
      auto excess = budget_->excess(result, actual).masked_fill_(~suspect, 0);
      if (!any_set(excess > 0) || round_ == kTrialRounds.size()) {
        return excess;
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
  for (auto settle : {settle_ties, settle_collisions, settle_factorisation}) {
    if (auto objection = settle(evidence)) {
      auto reason = undefined_by_inputs(evidence);
      return reason ? Outcome::skip(*reason) : objection;
    }
  }
  Judge judge(evidence);
  for (std::size_t result = 0; result < evidence.expected.size(); ++result) {
    if (auto objection = judge.judge(result)) {
      return objection;
    }
  }
  return std::nullopt;
}

} // namespace mpsgate
