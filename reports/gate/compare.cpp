#include "reports/gate/compare.h"

#include <algorithm>

#include "harness/core/shard.h"

namespace mpsgate::reports {
namespace {

bool failed(std::optional<Verdict> verdict) {
  return verdict && is_failure(*verdict);
}

bool passed(std::optional<Verdict> verdict) {
  return verdict && is_pass(*verdict);
}

const RunnerTally*
partner_of(const RunnerTally& runner, const Tally& own, const Tally& other) {
  if (own.runners.size() == 1 && other.runners.size() == 1) {
    return &other.runners.front();
  }
  return other.find(runner.name());
}

std::optional<Verdict> verdict_on(
    const RunnerTally* runner,
    const std::string& id) {
  return runner != nullptr ? runner->verdicts.find(stable_hash(id))
                           : std::nullopt;
}

// Ids change with the seed, the level and the torch, but an op of a suite that
// ran whole must still be there.
bool has_dropped(const RunnerTally& runner, const CaseResult& earlier) {
  return !earlier.op.empty() && runner.suites.contains(earlier.suite) &&
      !runner.by_op_and_dtype.contains(earlier.op) &&
      std::ranges::all_of(runner.runs, [&](const Run& run) {
        return !run.manifest.filters.select_cases() &&
            run.manifest.level != kLevels.front() &&
            runner.has_every_shard(run.manifest);
      });
}

} // namespace

Disagreements find_disagreements(const Tally& tally) {
  std::map<Disagreement, CaseCount> groups;
  const auto& runners = tally.runners;
  for (std::size_t own = 0; own < runners.size() && runners.size() > 1; ++own) {
    const auto& counts = runners[own].counts;
    if (counts.failed() + counts[Verdict::kXfail] == 0) {
      continue;
    }
    runners[own].for_each_case([&](const CaseResult& result) {
      if (!is_failure(result.outcome.verdict)) {
        return;
      }
      const auto hash = stable_hash(result.id);
      Disagreement found{result.suite, result.op, result.outcome.cause};
      auto& verdicts = found.verdicts;
      for (const auto& runner : runners) {
        verdicts.push_back(runner.verdicts.find(hash));
        if (verdicts.size() <= own && failed(verdicts.back())) {
          return; // counted with that runner
        }
      }
      if (std::ranges::any_of(verdicts, passed)) {
        groups[found].add(result.id);
      }
    });
  }
  Disagreements sorted(groups.begin(), groups.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& group) {
    return group.second.cases;
  });
  return sorted;
}

std::string_view Change::label() const {
  constexpr std::array<std::string_view, 3> kLabels{
      "newly failing", "newly unverified", "newly fixed"};
  return kLabels.at(static_cast<std::size_t>(way));
}

Changes find_changes(const Tally& now, const Tally& earlier) {
  using enum Change::Way;
  Changes changes;
  for (const auto& runner : now.runners) {
    const auto* before = partner_of(runner, now, earlier);
    runner.for_each_case([&](const CaseResult& result) {
      const auto add = [&](Change::Way way, std::string cause, bool fails) {
        const auto& name = runner.name();
        changes[{way, name, result.suite, result.op, std::move(cause), fails}]
            .add(result.id);
      };
      const auto was = verdict_on(before, result.id);
      const auto verdict = result.outcome.verdict;
      // A wrong value that has become a crash is news too.
      const bool other_failure = was != verdict && row_of(verdict).fails_gate;
      if (is_failure(verdict) && (!failed(was) || other_failure)) {
        add(kNewlyFailing, result.outcome.cause, false);
      } else if (is_pass(verdict) && failed(was)) {
        add(kNewlyFixed, "", false);
      } else if (verdict == Verdict::kSkip && was && was != Verdict::kSkip) {
        const auto* how = passed(was) ? "lost coverage, now skipped: "
                                      : "failed before, now skipped: ";
        add(kNewlyUnverified, how + result.outcome.cause, passed(was));
      }
    });
  }
  for (const auto& runner : earlier.runners) {
    const auto* after = partner_of(runner, earlier, now);
    const auto& name = (after != nullptr ? *after : runner).name();
    runner.for_each_case([&](const CaseResult& result) {
      if (is_pass(result.outcome.verdict) && !verdict_on(after, result.id)) {
        const bool dropped = after != nullptr && has_dropped(*after, result);
        const Change change{
            kNewlyUnverified,
            name,
            result.suite,
            dropped ? result.op : "",
            "lost coverage, no longer run",
            dropped};
        changes[change].add(result.id);
      }
    });
  }
  return changes;
}

} // namespace mpsgate::reports
