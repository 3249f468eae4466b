#include "harness/engine/shrink/focus.h"

#include <ATen/ATen.h>

#include <regex>

#include "harness/engine/check/check.h"
#include "oracles/budget.h"
#include "oracles/elements.h"
#include "oracles/names.h"

namespace mpsgate::engine::shrinking {
namespace {

// Recurrent layers and attention are tagged as random, and mostly are not.
bool draws_numbers(const Trial& trial) {
  if (!trial.called().traits.random) {
    return false;
  }
  seed_generators(c10::kCPU, 0);
  trial.run(c10::kCPU);
  return cpu_generator_used();
}

Test test_for(const Outcome& outcome, const Replay& replay) {
  const auto& cause = outcome.cause;
  const Traits& traits = replay.trial().called().traits;
  bool judged = outcome.verdict == Verdict::kFail;
  if (!replay.expected() && (cause == "missing error" || cause.empty())) {
    return Test::kRaises;
  }
  if (!replay.expected() ||
      (!cause.empty() &&
       (!judged || is_one_of(cause, {"error", "GPU fault"})))) {
    return Test::kSurvives;
  }
  if (cause == "seeding") {
    return outcome.detail.starts_with("the same seed") ? Test::kSameSeed
                                                       : Test::kFreshDraws;
  }
  if (cause == "distribution" || cause == "leak") {
    return cause == "leak" ? Test::kLeak : Test::kShare;
  }
  if (is_one_of(cause, {"metadata", "aliasing"}) ||
      (cause.empty() &&
       (traits.returns_uninitialised || draws_numbers(replay.trial())))) {
    return Test::kFacts;
  }
  if (is_one_of(
          cause,
          {"", "values", "gradient", "unwritten", "stray write",
           "input changed"})) {
    return Test::kValues;
  }
  throw NoScript(fmt::format("only mpsgate's oracle shows '{}'", cause));
}

// The result that the oracle named, or else all of them.
std::vector<std::size_t> suspects(
    const Outcome& outcome,
    const Observation& expected) {
  if (auto named = parts_of(outcome, R"((result|gradient) (\d+))");
      !named.empty()) {
    return {
        std::stoul(named[1]) +
        (named[0] == "gradient" ? expected.first_gradient : 0)};
  }
  std::vector<std::size_t> all;
  for (std::size_t i = 0; i < expected.results.size(); ++i) {
    if (expected.results[i].value.defined()) {
      all.push_back(i);
    }
  }
  return all;
}

// The least that covers the error budget of every element.
Tolerance tolerance_for(
    const Replay& replay,
    const std::vector<std::size_t>& results) {
  constexpr int kTrials = 4;
  auto evidence =
      replay.trial().evidence(*replay.expected(), *replay.expected());
  auto moved = only_moves_data(evidence);
  std::optional<Budget> budget;
  Tolerance tolerance;
  for (std::size_t i : results) {
    const auto& expected = evidence.expected[i];
    if (!oracles::is_inexact(expected) || moved[i] || expected.numel() == 0) {
      continue;
    }
    if (!budget) {
      budget.emplace(evidence).add_trials(kTrials);
    }
    auto dtype = expected.scalar_type();
    double relative = ulps_allowed(dtype) * epsilon_of(dtype);
    auto rest =
        budget->limits(i).allowed - budget->reference(i).abs() * relative;
    tolerance = {
        std::max(tolerance.relative, relative),
        std::max(tolerance.absolute, largest(rest.clamp_min(0)))};
  }
  return tolerance;
}

} // namespace

std::vector<std::string> parts_of(const Outcome& outcome, const char* pattern) {
  std::smatch match;
  std::regex_search(
      outcome.detail, match, std::regex(pattern),
      std::regex_constants::match_continuous);
  return {match.begin() + (match.empty() ? 0 : 1), match.end()};
}

Focus focus_on(const Outcome& outcome, const Replay& replay) {
  Focus focus{test_for(outcome, replay)};
  if (replay.expected()) {
    focus.results = suspects(outcome, *replay.expected());
  }
  if (auto named = parts_of(outcome, R"(the buffer of operand (\d+))");
      !named.empty()) {
    focus.buffer = std::stoul(named[0]);
  }
  if (focus.test == Test::kValues && outcome.cause != "input changed") {
    focus.tolerance = tolerance_for(replay, focus.results);
  }
  return focus;
}

} // namespace mpsgate::engine::shrinking
