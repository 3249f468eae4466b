#include "reports/compare.h"

#include <algorithm>
#include <tuple>

#include "harness/core/shard.h"
#include "reports/requirements.h"

namespace mpsgate::reports {
namespace {

// The example does not depend on the order in which cases arrive.
template <typename Group>
void add_case(Group& group, const std::string& id) {
  if (group.cases++ == 0 ||
      std::pair(id.size(), std::string_view(id)) <
          std::pair(group.example.size(), std::string_view(group.example))) {
    group.example = id;
  }
}

template <typename Key, typename Group>
std::vector<Group> values_of(std::map<Key, Group>& groups) {
  std::vector<Group> values;
  values.reserve(groups.size());
  for (auto& [key, group] : groups) {
    values.push_back(std::move(group));
  }
  return values;
}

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
  const auto found = std::ranges::find(
      other.runners, runner.runner.name,
      [](const auto& candidate) { return candidate.runner.name; });
  return found == other.runners.end() ? nullptr : &*found;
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
        return !selects_cases(run.manifest.filters) &&
            run.manifest.level != kLevels.front() &&
            std::cmp_less_equal(run.manifest.shard.count, runner.runs.size());
      });
}

} // namespace

std::vector<Disagreement> find_disagreements(const Tally& tally) {
  using Verdicts = decltype(Disagreement::verdicts);
  std::map<
      std::tuple<std::string, std::string, std::string, Verdicts>, Disagreement>
      groups;
  const auto& runners = tally.runners;
  for (std::size_t own = 0; own < runners.size() && runners.size() > 1; ++own) {
    const auto& counts = runners[own].counts;
    if (counts.failed() + counts[Verdict::kXfail] == 0) {
      continue;
    }
    for_each_case(runners[own], [&](const CaseResult& result) {
      if (!is_failure(result.outcome.verdict)) {
        return;
      }
      const auto hash = stable_hash(result.id);
      Verdicts verdicts;
      for (const auto& runner : runners) {
        verdicts.push_back(runner.verdicts.find(hash));
        if (verdicts.size() <= own && failed(verdicts.back())) {
          return; // counted with that runner
        }
      }
      if (std::ranges::any_of(verdicts, passed)) {
        const auto& cause = result.outcome.cause;
        const auto group = groups.try_emplace(
            {result.suite, result.op, cause, verdicts},
            Disagreement{result.suite, result.op, cause, verdicts});
        add_case(group.first->second, result.id);
      }
    });
  }
  auto found = values_of(groups);
  std::ranges::stable_sort(found, std::greater(), &Disagreement::cases);
  return found;
}

std::string_view label_of(Change::Kind kind) {
  constexpr std::array<std::string_view, 3> kLabels{
      "newly failing", "newly unverified", "newly fixed"};
  return kLabels.at(static_cast<std::size_t>(kind));
}

std::vector<Change> find_changes(const Tally& now, const Tally& earlier) {
  using Kind = Change::Kind;
  std::map<
      std::tuple<Kind, std::string, std::string, std::string, std::string>,
      Change>
      groups;
  const auto add = [&](const Change& change, const std::string& id) {
    const auto group = groups.try_emplace(
        {change.kind, change.runner, change.suite, change.op, change.cause},
        change);
    add_case(group.first->second, id);
  };

  for (const auto& runner : now.runners) {
    const auto* before = partner_of(runner, now, earlier);
    const auto& name = runner.runner.name;
    for_each_case(runner, [&](const CaseResult& result) {
      const auto was = verdict_on(before, result.id);
      const auto verdict = result.outcome.verdict;
      const auto& cause = result.outcome.cause;
      // A wrong value that has become a crash is news too.
      const bool other_failure = was != verdict && row_of(verdict).fails_gate;
      if (is_failure(verdict) && (!failed(was) || other_failure)) {
        add({Kind::kNewlyFailing, name, result.suite, result.op, cause},
            result.id);
      } else if (is_pass(verdict) && failed(was)) {
        add({Kind::kNewlyFixed, name, result.suite, result.op}, result.id);
      } else if (verdict == Verdict::kSkip && was && was != Verdict::kSkip) {
        const auto* how = passed(was) ? "lost coverage, now skipped: "
                                      : "failed before, now skipped: ";
        add({.kind = Kind::kNewlyUnverified,
             .runner = name,
             .suite = result.suite,
             .op = result.op,
             .cause = how + cause,
             .fails_gate = passed(was)},
            result.id);
      }
    });
  }
  for (const auto& runner : earlier.runners) {
    const auto* after = partner_of(runner, earlier, now);
    const auto& name = (after != nullptr ? *after : runner).runner.name;
    for_each_case(runner, [&](const CaseResult& result) {
      if (is_pass(result.outcome.verdict) && !verdict_on(after, result.id)) {
        bool dropped = after != nullptr && has_dropped(*after, result);
        add({.kind = Kind::kNewlyUnverified,
             .runner = name,
             .suite = result.suite,
             .op = dropped ? result.op : "",
             .cause = "lost coverage, no longer run",
             .fails_gate = dropped},
            result.id);
      }
    });
  }
  return values_of(groups);
}

} // namespace mpsgate::reports
