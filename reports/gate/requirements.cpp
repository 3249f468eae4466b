#include <fmt/format.h>

#include <algorithm>

#include "harness/core/setup.h"
#include "harness/core/text.h"
#include "reports/gate/gate.h"
#include "reports/messages.h"

namespace mpsgate::reports {
namespace {

// How the runner differs from its declaration, or nothing.
std::string wrong_machine(
    const DeclaredRunner& declared,
    const RunnerRuns& runs) {
  const auto& runner = runs.runner;
  if (runner.simulated && !is_simulator(declared.device)) {
    return "it is simulated, which satisfies no hardware requirement";
  }
  if (!runner.simulated && !runs.runs.front().manifest.faults.empty()) {
    return "it ran with injected faults";
  }
  if (runner.device != declared.device &&
      !runner.device.starts_with(declared.device + ':')) {
    return fmt::format(
        "its device is {}, not {}", runner.device, declared.device);
  }
  if (!declared.chip.empty() && runner.is_virtual && !runner.simulated &&
      !declared.is_virtual) {
    return "it is virtual, so it does not verify its host's chip";
  }
  if (declared.is_virtual.value_or(runner.is_virtual) != runner.is_virtual) {
    return runner.is_virtual ? "it is virtual" : "it is not virtual";
  }
  if (!allows(declared.chip, runner.chip)) {
    return fmt::format(
        "its chip is '{}', not '{}'", runner.chip,
        declared.chip.front().text());
  }
  return {};
}

// Adds a line if `pattern` matches no suite, which is most often a typo.
void check_pattern(
    const Gate& gate,
    const Wildcard& pattern,
    const std::string& place,
    std::vector<std::string>& lines) {
  std::vector<std::string> names;
  for (const auto& row : gate.suites) {
    if (pattern.matches(row.name)) {
      return;
    }
    names.push_back(row.name);
  }
  const auto hint = did_you_mean(pattern.text(), names);
  add_line(
      lines, "{}: no run knows a suite '{}'{}{}", place, pattern.text(),
      hint.empty() ? "" : "; ", hint);
}

// The user's own suites have no levels, and so count as the highest.
std::string level_of(const RunnerRuns& runner, const std::string& suite) {
  for (const auto& run : runner.runs) {
    for (const auto& due : run.manifest.suites) {
      if (due.name == suite && due.not_run.empty() && due.shard == 0 &&
          !run.manifest.rerun.empty()) {
        return run.manifest.level;
      }
    }
  }
  return kLevels.back();
}

// How a required suite that passed falls short of the declaration, or nothing.
std::string shortfall(
    const DeclaredRunner& declared,
    const RunnerRuns& runner,
    const std::string& suite,
    const Counts& counts) {
  if (const auto level = level_of(runner, suite);
      rank_of_level(level) < rank_of_level(declared.level)) {
    return fmt::format(
        "must verify {} at the level {}, and ran it at {}", suite,
        declared.level, level);
  }
  const double skipped = static_cast<double>(counts[Verdict::kSkip]) /
      static_cast<double>(counts.total());
  return skipped > declared.may_skip
      ? fmt::format(
            "skipped {:.0f}% of {}, and may_skip allows {:.0f}%", 100 * skipped,
            suite, 100 * declared.may_skip)
      : "";
}

void check_runner(
    Gate& gate,
    const Config& config,
    std::size_t index,
    bool own_run) {
  const auto& runner = gate.tally.runners[index];
  const auto& name = runner.name();
  const auto& declared = *config.find_runner(name);
  if (runner.runs.empty()) {
    add_line(
        gate.problems, "{} is missing: it delivered nothing ({})", name,
        declared.place);
  } else if (const auto why = wrong_machine(declared, runner); !why.empty()) {
    add_line(
        gate.problems, "{} is not the runner that {} declares: {}", name,
        declared.place, why);
  }

  bool filtered = false;
  bool sharded = false;
  for (const auto& run : runner.runs) {
    filtered = filtered || run.manifest.filters.select_cases();
    sharded = sharded || run.manifest.shard.count > 1;
  }
  if (own_run && (filtered || sharded)) {
    return; // a part of a run cannot meet the requirements by itself
  }
  bool requires_any = false;
  std::vector<std::string> unverified;
  for (auto& row : gate.suites) {
    auto& cell = row.runners[index];
    cell.required = config.must_verify(declared, row.name) &&
        !(own_run && cell.status == Status::kSkip);
    requires_any = requires_any || cell.required;
    if (cell.required &&
        (cell.status == Status::kUnverified || cell.status == Status::kSkip)) {
      unverified.push_back(row.name);
    } else if (cell.required && cell.status == Status::kPass) {
      if (const auto why = shortfall(declared, runner, row.name, cell.counts);
          !why.empty()) {
        add_line(gate.problems, "{} {} ({})", name, why, declared.place);
      }
    }
  }
  if (!unverified.empty()) {
    add_line(
        gate.problems, "{} must verify {}, and did not", name,
        some_of(unverified, 12));
  }
  if (filtered && requires_any) {
    add_line(
        gate.problems,
        "{} ran with --op, --dtype or --case, so it verified only a part "
        "of its suites",
        name);
  }
  if (own_run || runner.runs.empty()) {
    return;
  }
  for (const auto& pattern : declared.verifies) {
    check_pattern(gate, pattern, declared.place, gate.problems);
  }
}

void check_declared(Gate& gate, const Config& config, bool own_run) {
  for (std::size_t i = 0; i < gate.tally.runners.size(); ++i) {
    if (config.find_runner(gate.tally.runners[i].name()) != nullptr) {
      check_runner(gate, config, i, own_run);
    }
  }
  for (const auto& local : config.local_only) {
    if (!gate.suites.empty()) {
      check_pattern(gate, local.suites, local.place, gate.notes);
    }
  }
  if (own_run || !gate.on_ci) {
    return;
  }
  std::vector<std::string> nowhere;
  for (const auto& row : gate.suites) {
    if (row.coverage == Coverage::kNowhere) {
      nowhere.push_back(row.name);
    }
  }
  if (!nowhere.empty()) {
    add_line(
        gate.problems, "run on no CI runner, and not declared local-only: {}",
        some_of(nowhere, 12));
  }
}

bool verified_any(const Counts& counts) {
  return counts.passed() + counts.failed() > 0;
}

// `--suite mine` names mine/test_a too, and asks that some part of it passes.
std::vector<std::string> unverified_suites(
    const RunnerTally& runner,
    const Manifest& run,
    const DeclaredRunner* declared) {
  std::vector<std::string> unverified;
  for (const auto& asked : run.filters.suites) {
    Counts counts;
    for (const auto& [name, suite] : runner.suites) {
      if (name == asked || name.starts_with(asked + '/')) {
        counts += suite.counts;
      }
    }
    // A suite with no case at all was emptied by another filter.
    if (counts.total() > 0 && !verified_any(counts) &&
        (declared == nullptr || !any_matches(declared->except, asked))) {
      unverified.push_back(asked);
    }
  }
  return unverified;
}

std::vector<std::string> unverified_ops_and_dtypes(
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
  // With these filters, a named op may rightly have no case.
  bool may_be_empty = !filters.dtypes.empty() || !filters.cases.empty();
  std::erase_if(names, [&](const std::string& name) {
    return (may_be_empty && by_name[name].total() == 0) ||
        verified_any(by_name[name]);
  });
  return names;
}

void check_run(
    const RunnerTally& runner,
    const Manifest& run,
    const DeclaredRunner* declared,
    std::vector<std::string>& problems) {
  const auto& name = runner.name();
  if (!run.unavailable.empty() && declared == nullptr) {
    problems.push_back(name + " had no working device, so it verified nothing");
  }
  // A shard that is not here may have verified what was asked for.
  if (!runner.has_every_shard(run)) {
    return;
  }
  auto unverified = unverified_suites(runner, run, declared);
  std::ranges::move(
      unverified_ops_and_dtypes(runner, run.filters),
      std::back_inserter(unverified));
  if (!run.filters.cases.empty() && runner.counts[Verdict::kSkip] > 0) {
    unverified.push_back(count_of(runner.counts[Verdict::kSkip], "named case"));
  }
  if (!unverified.empty()) {
    add_line(
        problems, "{} was asked for {}, and verified none of that", name,
        some_of(unverified, 12));
  }
}

// The requirements that hold with no mpsgate.toml too.
void check_asked_for(Gate& gate, const Config& config) {
  std::vector<std::string> problems;
  for (const auto& runner : gate.tally.runners) {
    const auto* declared = config.find_runner(runner.name());
    // Where nothing at all was verified, one problem says so for every runner.
    if (verified_any(gate.tally.counts)) {
      for (const auto& run : runner.runs) {
        check_run(runner, run.manifest, declared, problems);
      }
    }
    for (const auto& [name, suite] : runner.suites) {
      if (!suite.incomplete.empty() &&
          (declared == nullptr || config.must_verify(*declared, name))) {
        add_line(
            problems, "{} did not verify {}: {}", runner.name(), name,
            suite.incomplete);
      }
    }
  }
  // The shards of a run all say the same.
  std::ranges::sort(problems);
  std::ranges::unique_copy(problems, std::back_inserter(gate.problems));
}

} // namespace

void check_requirements(Gate& gate, const Config& config, bool own_run) {
  check_declared(gate, config, own_run);
  check_asked_for(gate, config);
  if (!verified_any(gate.tally.counts)) {
    gate.problems.emplace_back("no case passed, so nothing was verified");
  }
}

} // namespace mpsgate::reports
