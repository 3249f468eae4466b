#include "harness/runner/cli/findings_to_shrink.h"

#include <fmt/format.h>

#include <iostream>

#include "harness/core/text.h"
#include "harness/runner/supervisor/interrupt.h"
#include "reports/config/config.h"

namespace mpsgate::runner {
namespace {

// A second case, of another dtype, can show a second bug in the same op.
constexpr std::size_t kCasesPerGroup = 2;
constexpr std::size_t kMostCases = 1000;
// So that one crash leaves time for other findings.
constexpr double kLargestShare = 0.5;
// Scripts stand in every report.
constexpr std::size_t kLongestScript = 8 << 10;

bool is_plainer(const CaseResult& left, const CaseResult& right) {
  return std::pair(left.id.size(), std::string_view(left.id)) <
      std::pair(right.id.size(), std::string_view(right.id));
}

// The id that fails alone: with the call that it depends on, if there is one.
// Empty if no one id says what it depends on.
std::string whole_id(const CaseResult& failure) {
  const auto& finding = failure.outcome.finding;
  if (finding && finding->symptom == Symptom::kFailsAfterCases) {
    return "";
  }
  if (!finding || finding->symptom != Symptom::kFailsAfterCase) {
    return failure.id;
  }
  auto id = fmt::format("{};{}", finding->text, failure.id);
  return is_call_id(finding->text) && std::ranges::count(id, ';') == 1 ? id
                                                                       : "";
}

void shrink_one(
    CaseResult failure,
    Seconds limit,
    Shrinker& shrinker,
    RunWriter& writer) {
  auto id = whole_id(failure);
  auto reduced = shrinker.reduce(id, limit);
  if (id == failure.id ? reduced.outcome.cause != failure.outcome.cause
                       : !row_of(reduced.outcome.verdict).fails_gate) {
    return;
  }
  failure.shrunk_id = reduced.id;
  failure.needs = reduced.needs;
  if (auto script = shrinker.scripts(reduced).python;
      script.size() <= kLongestScript) {
    failure.script = std::move(script);
  }
  writer.attach_shrunk(failure);
}

} // namespace

FindingsToShrink::FindingsToShrink(
    const ReportOptions& report,
    const Runner& runner)
    : known_(
          report.strict
              ? std::vector<KnownFailure>()
              : load_known(load_config(report.config).known_failures)),
      expectations_(known_, runner) {}

bool FindingsToShrink::is_known(CaseResult failure) {
  return expectations_.apply(failure) != nullptr;
}

void FindingsToShrink::note(const CaseResult& failure) {
  auto verdict = failure.outcome.verdict;
  if ((verdict != Verdict::kFail && verdict != Verdict::kCrash) ||
      is_known(failure) || !is_call_id(failure.id) || failure.suite != "ops" ||
      whole_id(failure).empty()) {
    return;
  }
  Group& group = groups_[{failure.op, failure.outcome.cause}];
  ++group.count;
  auto& plainest = group.plainest_by_dtype[failure.dtype];
  if (plainest.id.empty() || is_plainer(failure, plainest)) {
    plainest = failure;
  }
}

std::vector<const CaseResult*> FindingsToShrink::chosen() const {
  struct Choice {
    std::size_t round;
    std::size_t count;
    const CaseResult* failure;
  };
  std::vector<Choice> choices;
  for (const auto& [key, group] : groups_) {
    std::vector<const CaseResult*> cases;
    cases.reserve(group.plainest_by_dtype.size());
    for (const auto& [dtype, failure] : group.plainest_by_dtype) {
      cases.push_back(&failure);
    }
    std::ranges::sort(cases, [](auto* left, auto* right) {
      return is_plainer(*left, *right);
    });
    for (std::size_t i = 0; i < std::min(cases.size(), kCasesPerGroup); ++i) {
      choices.push_back({i, group.count, cases[i]});
    }
  }
  std::ranges::stable_sort(choices, [](const auto& left, const auto& right) {
    return std::pair(left.round, right.count) <
        std::pair(right.round, left.count);
  });
  std::vector<const CaseResult*> cases;
  for (std::size_t i = 0; i < std::min(choices.size(), kMostCases); ++i) {
    cases.push_back(choices[i].failure);
  }
  return cases;
}

void FindingsToShrink::shrink(Setup setup, Seconds budget, RunWriter& writer)
    const {
  using Clock = std::chrono::steady_clock;
  auto end = Clock::now() + budget;
  auto share = budget * kLargestShare;
  setup.timeout_seconds = std::min(setup.timeout_seconds, share.count());
  writer.flush();
  std::optional<Shrinker> shrinker;
  for (const CaseResult* failure : chosen()) {
    Seconds left = end - Clock::now();
    if (left.count() <= 0 || interrupted()) {
      return;
    }
    try {
      if (!shrinker) {
        shrinker.emplace(setup);
      }
      shrink_one(*failure, std::min(left, share), *shrinker, writer);
    } catch (const Interrupted&) {
      return;
    } catch (const std::runtime_error& error) {
      // The failure stands as it was found.
      std::cerr << log_line(one_line(
                       fmt::format(
                           "mpsgate: cannot shrink {}: {}", failure->op,
                           error.what())))
                << '\n';
      shrinker.reset();
    }
  }
}

} // namespace mpsgate::runner
