#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "reports/runs/manifest.h"

namespace mpsgate::reports {

struct Run {
  std::filesystem::path folder;
  Manifest manifest;
};

// The runs of one runner that belong together.
struct RunnerRuns {
  Runner runner;
  std::vector<Run> runs; // empty if it delivered nothing
  // Suites of which a part never arrived, and why.
  std::map<std::string, std::string> gaps;

  const std::string& name() const {
    return runner.name;
  }

  // Marks each suite of which that shard of `run` was to run a part.
  void add_gap(const Manifest& run, int shard, const std::string& why);

  // False too where a run reports on its own shard alone.
  bool has_every_shard(const Manifest& run) const {
    return std::cmp_less_equal(run.shard.count, runs.size());
  }

  // Reads the cases from disk, with their verdicts as recorded.
  void for_each_case(const std::function<void(CaseResult&)>& visit) const;
};

// How many cases a group has, and the one with the shortest id, so that the
// example does not depend on the order in which they arrive.
struct CaseCount {
  std::uint64_t cases = 0;
  std::string example;

  void add(const std::string& id);
};

struct Merged {
  std::vector<RunnerRuns> runners; // by name
  // Missing, unfinished, repeated and foreign shards, a sentence each.
  std::vector<std::string> problems;
};

// The runs in or below `folders`, in an order that does not depend on theirs.
// Of several folders, each must hold one.
std::vector<Run> find_runs(const std::vector<std::filesystem::path>& folders);

// The same, but finding none is an error.
std::vector<Run> require_runs(
    const std::vector<std::filesystem::path>& folders);

// Leaves out a shard that is repeated or belongs to another run. With
// `all_shards` false, absent shards are no problem.
Merged merge_runs(std::vector<Run> runs, bool all_shards = true);

// "m1, shard 2/4 (results/m1-2)"
std::string describe(const Run& run);

} // namespace mpsgate::reports
