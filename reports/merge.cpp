#include "reports/merge.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/core/text.h"

namespace mpsgate::reports {
namespace {

namespace fs = std::filesystem;

std::set<std::string> due_suites(const Manifest& run) {
  std::set<std::string> names;
  for (const auto& suite : run.suites) {
    if (suite.not_run.empty()) {
      names.insert(suite.name);
    }
  }
  return names;
}

// The shards of one command. A runner may have several series, such as the
// built-in suites and a pytest session, as long as they share no suite.
using Series = std::vector<Run>;

void add_to_series(std::vector<Series>& all, Run run) {
  const auto due = due_suites(run.manifest);
  for (auto& series : all) {
    const auto& first = series.front().manifest;
    const auto its = due_suites(first);
    const bool overlaps = due.empty() || its.empty() ||
        std::ranges::any_of(due, [&](const auto& name) {
                            return its.contains(name);
                          });
    // The odd one out then stands in a series, which leaves it out by name.
    if (overlaps || !other_machine(run.manifest, first).empty()) {
      series.push_back(std::move(run));
      return;
    }
  }
  all.push_back({std::move(run)});
}

// The run that most others agree with, so that the odd one gets named.
Manifest most_typical(const Series& series) {
  std::vector<std::pair<const Manifest*, int>> camps;
  for (const auto& run : series) {
    const auto camp = std::ranges::find_if(camps, [&](const auto& entry) {
      return mismatch(run.manifest, *entry.first).empty();
    });
    if (camp == camps.end()) {
      camps.emplace_back(&run.manifest, 1);
      continue;
    }
    ++camp->second;
    if (!camp->first->unavailable.empty()) {
      camp->first = &run.manifest;
    }
  }
  return *std::ranges::max_element(camps, {}, [](const auto& camp) {
            return camp.second;
          })->first;
}

// One shard may have been unable to run a suite that the others ran, as when
// its Python did not start. The others' part alone must not read as a pass.
void check_suites(
    const Series& kept,
    RunnerRuns& runner,
    std::vector<std::string>& problems) {
  std::map<std::string, int> shard_by_suite;
  for (const auto& run : kept) {
    for (const auto& suite : run.manifest.suites) {
      if (suite.not_run.empty()) {
        shard_by_suite.emplace(suite.name, suite.shard);
      }
    }
  }
  for (const auto& run : kept) {
    const auto due = due_suites(run.manifest);
    const int index = run.manifest.shard.index;
    std::vector<std::string> left_out;
    for (const auto& [name, shard] : shard_by_suite) {
      if (!due.contains(name) && (shard == 0 || shard == index)) {
        left_out.push_back(name);
        runner.gaps.emplace(
            name, fmt::format("shard {} did not run it", index));
      }
    }
    if (!left_out.empty()) {
      problems.push_back(
          fmt::format(
              "{} did not run its part of {}", describe(run),
              some_of(left_out)));
    }
  }
}

void merge_series(
    Series series,
    bool all_shards,
    RunnerRuns& runner,
    std::vector<std::string>& problems) {
  const auto typical = most_typical(series);
  if (runner.runs.empty()) {
    runner.runner = typical.runner;
  }
  std::map<int, fs::path> arrived;
  Series kept;
  for (auto& run : series) {
    const auto& manifest = run.manifest;
    if (const auto difference = mismatch(manifest, typical);
        !difference.empty()) {
      problems.push_back(
          fmt::format(
              "{} is from another run and was left out: {}", describe(run),
              difference));
      continue;
    }
    const auto [first, is_new] =
        arrived.emplace(manifest.shard.index, run.folder);
    if (!is_new) {
      problems.push_back(
          fmt::format(
              "{} is a duplicate of {} and was left out", describe(run),
              first->second.string()));
      continue;
    }
    if (manifest.state != RunState::kComplete) {
      const auto* how = manifest.state == RunState::kInterrupted
          ? "was interrupted"
          : "did not finish";
      runner.add_gap(
          manifest, manifest.shard.index, fmt::format("the run {}", how));
      problems.push_back(
          fmt::format("{} {}; --resume continues it", describe(run), how));
    } else if (!manifest.unavailable.empty() && typical.unavailable.empty()) {
      runner.add_gap(typical, manifest.shard.index, "a shard had no device");
      problems.push_back(
          fmt::format(
              "{} had no working device: {}", describe(run),
              manifest.unavailable));
    }
    kept.push_back(std::move(run));
  }
  check_suites(kept, runner, problems);
  std::ranges::move(kept, std::back_inserter(runner.runs));
  std::vector<std::string> absent;
  for (int index = 1; all_shards && index <= typical.shard.count; ++index) {
    if (!arrived.contains(index)) {
      absent.push_back(fmt::format("{}/{}", index, typical.shard.count));
      runner.add_gap(
          typical, index, fmt::format("shard {} is missing", absent.back()));
    }
  }
  if (!absent.empty()) {
    problems.push_back(
        fmt::format(
            "{} is missing shard{} {}", runner.runner.name,
            absent.size() > 1 ? "s" : "", some_of(absent, 16)));
  }
}

// Names each run whose `fact` is not that of most runs. An empty fact is
// unknown.
void require_agreement(
    Merged& merged,
    std::string_view name,
    const std::function<std::string(const Manifest&)>& fact) {
  std::map<std::string, int> votes;
  for (const auto& runner : merged.runners) {
    for (const auto& run : runner.runs) {
      ++votes[fact(run.manifest)];
    }
  }
  votes.erase("");
  if (votes.size() < 2) {
    return;
  }
  const auto usual = std::ranges::max_element(votes, {}, [](const auto& vote) {
                       return vote.second;
                     })->first;
  for (const auto& runner : merged.runners) {
    for (const auto& run : runner.runs) {
      if (const auto own = fact(run.manifest); !own.empty() && own != usual) {
        merged.problems.push_back(
            fmt::format(
                "{} is from another run: {} {}, not {}", describe(run), name,
                own, usual));
      }
    }
  }
}

} // namespace

void RunnerRuns::add_gap(
    const Manifest& run,
    int shard,
    const std::string& why) {
  for (const auto& suite : run.suites) {
    if (suite.not_run.empty() && (suite.shard == 0 || suite.shard == shard)) {
      gaps.emplace(suite.name, why);
    }
  }
}

Merged merge_runs(std::vector<Run> runs, bool all_shards) {
  std::map<std::string, std::vector<Series>> by_name;
  for (auto& run : runs) {
    auto& series = by_name[run.manifest.runner.name];
    add_to_series(series, std::move(run));
  }
  Merged merged;
  for (auto& [name, all] : by_name) {
    auto& runner = merged.runners.emplace_back();
    for (auto& series : all) {
      merge_series(std::move(series), all_shards, runner, merged.problems);
    }
  }
  require_agreement(
      merged, "commit", [](const Manifest& run) { return run.commit; });
  require_agreement(merged, "seed", [](const Manifest& run) {
    // A pytest session has no command to rerun, and no seed either.
    return run.rerun.empty() ? "" : std::to_string(run.seed);
  });
  return merged;
}

std::string describe(const Run& run) {
  const auto [index, count] = run.manifest.shard;
  return fmt::format(
      "{}{} ({})", run.manifest.runner.name,
      count > 1 ? fmt::format(", shard {}/{}", index, count) : "",
      run.folder.string());
}

} // namespace mpsgate::reports
