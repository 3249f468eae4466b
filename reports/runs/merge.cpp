#include "reports/runs/merge.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>
#include <tuple>

#include "harness/core/text.h"
#include "reports/messages.h"
#include "reports/runs/run_folder.h"

namespace mpsgate::reports {
namespace {

namespace fs = std::filesystem;

// results.json is written anew from the cases, but damage to it says that the
// folder did not arrive whole.
void check_results_file(const fs::path& folder) {
  const auto path = folder / kResultsFile;
  if (!fs::exists(path)) {
    return;
  }
  try {
    const auto json = read_json(path, {"format", "totals"});
    if (!json.is_object() || !json.contains("format") || json["format"] != 1 ||
        !json.contains("totals") || !json["totals"].is_object()) {
      throw damaged(path, "it does not hold results of format 1");
    }
  } catch (const std::runtime_error& error) {
    throw user_error("{}; delete it to have it written anew", error.what());
  }
}

// Follows links, and looks inside runs too, so that no failure is passed over.
void collect_runs(
    const fs::path& folder,
    std::set<fs::path>& seen,
    std::vector<Run>& runs) {
  if (!seen.insert(fs::canonical(folder)).second) {
    return;
  }
  if (fs::exists(folder / kManifestFile) || fs::exists(folder / kCasesFile)) {
    runs.push_back({folder, read_manifest(folder)});
    check_results_file(folder);
  }
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.is_directory()) {
      collect_runs(entry.path(), seen, runs);
    }
  }
}

std::runtime_error no_run_in(const fs::path& folder) {
  return user_error(
      "no run in {}: a run's folder holds {} and {}", folder.string(),
      kManifestFile, kCasesFile);
}

} // namespace

std::vector<Run> find_runs(const std::vector<fs::path>& folders) {
  std::vector<Run> runs;
  for (const auto& folder : folders) {
    if (!fs::is_directory(folder)) {
      throw user_error(
          "{} {}", folder.string(),
          fs::exists(folder) ? "is a file; give the run's folder"
                             : "does not exist");
    }
    const auto before = runs.size();
    std::set<fs::path> seen;
    collect_runs(folder, seen, runs);
    if (runs.size() == before && folders.size() > 1) {
      throw no_run_in(folder);
    }
  }
  std::ranges::sort(runs, {}, [](const Run& run) {
    const auto& manifest = run.manifest;
    // Of two copies of a shard, a finished one comes first and is kept.
    return std::tuple(
        manifest.runner.name, manifest.shard.index,
        manifest.state != RunState::kComplete, run.folder);
  });
  return runs;
}

std::vector<Run> require_runs(const std::vector<fs::path>& folders) {
  auto runs = find_runs(folders);
  if (runs.empty()) {
    throw no_run_in(folders.at(0));
  }
  return runs;
}

namespace {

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
        std::ranges::find_first_of(due, its) != due.end();
    // A run from another machine joins too, so that merge_series rejects it.
    if (overlaps || !other_machine(run.manifest, first).empty()) {
      series.push_back(std::move(run));
      return;
    }
  }
  all.push_back({std::move(run)});
}

template <class Votes>
auto winner_of(const Votes& votes) {
  const auto count = [](const auto& vote) { return vote.second; };
  return std::ranges::max_element(votes, {}, count)->first;
}

// The run that most others agree with. Those that differ from it are left out.
Manifest most_typical(const Series& series) {
  std::vector<std::pair<const Manifest*, int>> votes;
  for (const auto& run : series) {
    const auto vote = std::ranges::find_if(votes, [&](const auto& entry) {
      return mismatch(run.manifest, *entry.first).empty();
    });
    if (vote == votes.end()) {
      votes.emplace_back(&run.manifest, 1);
      continue;
    }
    ++vote->second;
    if (!vote->first->unavailable.empty()) {
      vote->first = &run.manifest;
    }
  }
  return *winner_of(votes);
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
      add_line(
          problems, "{} did not run its part of {}", describe(run),
          some_of(left_out));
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
      add_line(
          problems, "{} is from another run and was left out: {}",
          describe(run), difference);
      continue;
    }
    const auto [first, is_new] =
        arrived.emplace(manifest.shard.index, run.folder);
    if (!is_new) {
      add_line(
          problems, "{} is a duplicate of {} and was left out", describe(run),
          first->second.string());
      continue;
    }
    if (manifest.state != RunState::kComplete) {
      const auto* how = manifest.state == RunState::kInterrupted
          ? "was interrupted"
          : "did not finish";
      runner.add_gap(
          manifest, manifest.shard.index, fmt::format("the run {}", how));
      add_line(problems, "{} {}; --resume continues it", describe(run), how);
    } else if (!manifest.unavailable.empty() && typical.unavailable.empty()) {
      runner.add_gap(typical, manifest.shard.index, "a shard had no device");
      add_line(
          problems, "{} had no working device: {}", describe(run),
          manifest.unavailable);
    }
    kept.push_back(std::move(run));
  }
  check_suites(kept, runner, problems);
  std::ranges::move(kept, std::back_inserter(runner.runs));
  std::vector<std::string> absent;
  for (int index = 1; all_shards && index <= typical.shard.count; ++index) {
    if (!arrived.contains(index)) {
      add_line(absent, "{}/{}", index, typical.shard.count);
      runner.add_gap(
          typical, index, fmt::format("shard {} is missing", absent.back()));
    }
  }
  if (!absent.empty()) {
    add_line(
        problems, "{} is missing shard{} {}", runner.name(),
        absent.size() > 1 ? "s" : "", some_of(absent, 16));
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
  const auto usual = winner_of(votes);
  for (const auto& runner : merged.runners) {
    for (const auto& run : runner.runs) {
      if (const auto own = fact(run.manifest); !own.empty() && own != usual) {
        add_line(
            merged.problems, "{} is from another run: {} {}, not {}",
            describe(run), name, own, usual);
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

void RunnerRuns::for_each_case(
    const std::function<void(CaseResult&)>& visit) const {
  for (const auto& run : runs) {
    read_cases(run.folder / kCasesFile, visit);
  }
}

void CaseCount::add(const std::string& id) {
  if (cases++ == 0 || id.size() < example.size() ||
      (id.size() == example.size() && id < example)) {
    example = id;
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
