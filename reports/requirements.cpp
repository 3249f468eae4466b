#include "reports/requirements.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/core/text.h"

namespace mpsgate::reports {
namespace {

// How the runner differs from its declaration, or nothing.
std::string wrong_machine(
    const DeclaredRunner& declared,
    const RunnerRuns& runs) {
  const auto& runner = runs.runner;
  if (runner.simulated && !declared.device.starts_with("sim")) {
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

// A sentence if `pattern` matches no suite, which is most often a typo.
std::string
unmatched(const Gate& gate, const Wildcard& pattern, const std::string& place) {
  std::vector<std::string> names;
  for (const auto& row : gate.suites) {
    if (pattern.matches(row.name)) {
      return {};
    }
    names.push_back(row.name);
  }
  const auto hint = did_you_mean(pattern.text(), names);
  return fmt::format(
      "{}: no run knows a suite '{}'{}{}", place, pattern.text(),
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
  const auto& name = runner.runner.name;
  const auto& declared = *config.find_runner(name);
  if (runner.runs.empty()) {
    gate.problems.push_back(
        fmt::format(
            "{} is missing: it delivered nothing ({})", name, declared.place));
  } else if (const auto why = wrong_machine(declared, runner); !why.empty()) {
    gate.problems.push_back(
        fmt::format(
            "{} is not the runner that {} declares: {}", name, declared.place,
            why));
  }

  bool filtered = false;
  bool sharded = false;
  for (const auto& run : runner.runs) {
    filtered = filtered || selects_cases(run.manifest.filters);
    sharded = sharded || run.manifest.shard.count > 1;
  }
  if (own_run && (filtered || sharded)) {
    return; // only the merge can tell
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
        gate.problems.push_back(
            fmt::format("{} {} ({})", name, why, declared.place));
      }
    }
  }
  if (!unverified.empty()) {
    gate.problems.push_back(
        fmt::format(
            "{} must verify {}, and did not", name, some_of(unverified, 12)));
  }
  if (filtered && requires_any) {
    gate.problems.push_back(
        fmt::format(
            "{} ran with --op, --dtype or --case, so it verified only a part "
            "of its suites",
            name));
  }
  if (own_run || runner.runs.empty()) {
    return;
  }
  for (const auto& pattern : declared.verifies) {
    if (auto sentence = unmatched(gate, pattern, declared.place);
        !sentence.empty()) {
      gate.problems.push_back(std::move(sentence));
    }
  }
}

} // namespace

bool selects_cases(const Filters& filters) {
  return !filters.ops.empty() || !filters.dtypes.empty() ||
      !filters.cases.empty();
}

void check_requirements(Gate& gate, const Config& config, bool own_run) {
  for (std::size_t i = 0; i < gate.tally.runners.size(); ++i) {
    if (config.find_runner(gate.tally.runners[i].runner.name) != nullptr) {
      check_runner(gate, config, i, own_run);
    }
  }
  for (const auto& local : config.local_only) {
    if (auto sentence = unmatched(gate, local.suites, local.place);
        !sentence.empty() && !gate.suites.empty()) {
      gate.notes.push_back(std::move(sentence));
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
    gate.problems.push_back(
        fmt::format(
            "run on no CI runner, and not declared local-only: {}",
            some_of(nowhere, 12)));
  }
}

} // namespace mpsgate::reports
