#include "reports/asked_for.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/core/text.h"

namespace mpsgate::reports {
namespace {

bool shows_something(const Counts& counts) {
  return counts.passed() + counts.failed() > 0;
}

// `--suite mine` names mine/test_a too, and asks that some part of it passes.
std::vector<std::string> idle_suites(
    const RunnerTally& runner,
    const Manifest& run,
    const DeclaredRunner* declared) {
  std::vector<std::string> idle;
  for (const auto& asked : run.filters.suites) {
    Counts counts;
    for (const auto& [name, suite] : runner.suites) {
      if (name == asked || name.starts_with(asked + '/')) {
        counts += suite.counts;
      }
    }
    // Another filter may have left it no case.
    if (counts.total() > 0 && !shows_something(counts) &&
        (declared == nullptr || !any_matches(declared->except, asked))) {
      idle.push_back(asked);
    }
  }
  return idle;
}

std::vector<std::string> idle_ops_and_dtypes(
    const RunnerTally& runner,
    const Filters& filters) {
  std::map<std::string, Counts> by_name;
  for (const auto& [op, by_dtype] : runner.by_op_and_dtype) {
    for (const auto& [dtype, counts] : by_dtype) {
      by_name[op] += counts;
      by_name[dtype] += counts;
    }
  }
  auto names = filters.ops;
  names.insert(names.end(), filters.dtypes.begin(), filters.dtypes.end());
  // Another filter may have left it no case.
  bool may_be_empty = !filters.dtypes.empty() || !filters.cases.empty();
  std::erase_if(names, [&](const std::string& name) {
    return (may_be_empty && by_name[name].total() == 0) ||
        shows_something(by_name[name]);
  });
  return names;
}

void check_run(
    const RunnerTally& runner,
    const Manifest& run,
    const DeclaredRunner* declared,
    std::set<std::string>& problems) {
  const auto& name = runner.runner.name;
  if (!run.unavailable.empty() && declared == nullptr) {
    problems.insert(name + " had no working device, so it verified nothing");
  }
  // Only all the shards together can tell.
  if (std::cmp_greater(run.shard.count, runner.runs.size())) {
    return;
  }
  auto idle = idle_suites(runner, run, declared);
  std::ranges::move(
      idle_ops_and_dtypes(runner, run.filters), std::back_inserter(idle));
  if (!run.filters.cases.empty() && runner.counts[Verdict::kSkip] > 0) {
    idle.push_back(count_of(runner.counts[Verdict::kSkip], "named case"));
  }
  if (!idle.empty()) {
    problems.insert(
        fmt::format(
            "{} was asked for {}, and verified none of that", name,
            some_of(idle, 12)));
  }
}

} // namespace

void check_asked_for(Gate& gate, const Config& config) {
  std::set<std::string> problems;
  for (const auto& runner : gate.tally.runners) {
    const auto* declared = config.find_runner(runner.runner.name);
    // The gate says so once, where nothing at all was verified.
    if (shows_something(gate.tally.counts)) {
      for (const auto& run : runner.runs) {
        check_run(runner, run.manifest, declared, problems);
      }
    }
    for (const auto& [name, suite] : runner.suites) {
      if (!suite.not_whole.empty() &&
          (declared == nullptr || config.must_verify(*declared, name))) {
        problems.insert(
            fmt::format(
                "{} did not verify {}: {}", runner.runner.name, name,
                suite.not_whole));
      }
    }
  }
  gate.problems.insert(gate.problems.end(), problems.begin(), problems.end());
}

} // namespace mpsgate::reports
