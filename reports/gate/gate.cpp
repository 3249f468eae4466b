#include "reports/gate/gate.h"

#include <algorithm>

#include "harness/core/text.h"
#include "reports/messages.h"

namespace mpsgate::reports {
namespace {

// What a runner's manifests say of one suite.
struct SuitePlan {
  const Manifest* due_in = nullptr;
  std::string not_run = "this runner has no such suite";
};

std::map<std::string, SuitePlan> plans_of(const RunnerTally& runner) {
  std::map<std::string, SuitePlan> plans;
  for (const auto& run : runner.runs) {
    for (const auto& suite : run.manifest.suites) {
      auto& plan = plans[suite.name];
      if (suite.not_run.empty()) {
        plan.due_in = &run.manifest;
      } else {
        plan.not_run = suite.not_run;
      }
    }
  }
  return plans;
}

std::string skip_summary(const SuiteTally& suite) {
  std::map<std::string, std::uint64_t> by_reason;
  for (const auto& [reason, skipped] : suite.skips) {
    by_reason[reason] = skipped.cases;
  }
  if (const auto known = suite.counts[Verdict::kXfail]) {
    by_reason["known failure"] += known;
  }
  return commonest(by_reason);
}

SuiteOnRunner judge_suite(
    const RunnerTally& runner,
    const std::string& name,
    const SuitePlan& plan) {
  static const SuiteTally kNoCases;
  const auto found = runner.suites.find(name);
  const auto& suite = found == runner.suites.end() ? kNoCases : found->second;
  const auto& counts = suite.counts;
  if (runner.runs.empty()) {
    return {Status::kMissing, counts, "the runner delivered nothing"};
  }
  if (counts.failed() > 0) {
    return {Status::kFail, counts, commonest(suite.failures)};
  }
  if (const auto gap = runner.gaps.find(name); gap != runner.gaps.end()) {
    return {Status::kMissing, counts, gap->second};
  }
  if (counts.passed() > 0 && suite.incomplete.empty()) {
    return {Status::kPass, counts};
  }
  if (counts.total() > 0) {
    return {Status::kUnverified, counts, skip_summary(suite)};
  }
  if (plan.due_in == nullptr) {
    return {Status::kSkip, counts, plan.not_run};
  }
  const auto& run = *plan.due_in;
  if (!run.unavailable.empty()) {
    return {Status::kUnverified, counts, run.unavailable};
  }
  if (run.filters.select_cases() || !runner.has_every_shard(run)) {
    return {Status::kSkip, counts, "none of its cases was selected"};
  }
  return {Status::kUnverified, counts, "it ran no case"};
}

void add_missing_runners(Tally& tally, const Config& config) {
  for (const auto& declared : config.runners) {
    if (!declared.optional && tally.find(declared.name) == nullptr) {
      tally.runners.emplace_back().runner.name = declared.name;
    }
  }
  std::ranges::sort(tally.runners, {}, &RunnerTally::name);
}

std::vector<SuiteRow> judge_suites(const Tally& tally) {
  std::set<std::string> names;
  std::vector<std::map<std::string, SuitePlan>> plans;
  for (const auto& runner : tally.runners) {
    for (const auto& [name, plan] : plans.emplace_back(plans_of(runner))) {
      names.insert(name);
    }
    for (const auto& [name, suite] : runner.suites) {
      names.insert(name);
    }
  }
  std::vector<SuiteRow> rows;
  for (const auto& name : names) {
    auto& row = rows.emplace_back(SuiteRow{name});
    for (std::size_t i = 0; i < plans.size(); ++i) {
      row.runners.push_back(
          judge_suite(tally.runners[i], name, plans[i][name]));
      row.runners.back().runner = &tally.runners[i];
    }
  }
  return rows;
}

void place_in_headline(SuiteRow& row, const Gate& gate, const Config& config) {
  const bool ran = std::ranges::any_of(row.runners, [&](const auto& cell) {
    return cell.counts.total() > 0 &&
        (!gate.on_ci || config.find_runner(cell.runner->name()));
  });
  row.coverage = ran ? Coverage::kRun : Coverage::kNowhere;
  const auto* local = config.find_local_only(row.name);
  if (local == nullptr || (ran && gate.on_ci)) {
    return;
  }
  row.coverage = Coverage::kLocalOnly;
  row.local_only_reason = local->reason;
  for (auto& cell : row.runners) {
    if (cell.runner->runs.empty()) {
      cell = {
          .status = Status::kSkip, .why = "local-only", .runner = cell.runner};
    }
  }
}

void add_notes(Gate& gate) {
  std::vector<std::string> simulated;
  for (const auto& runner : gate.tally.runners) {
    if (runner.runs.empty()) {
      continue;
    }
    const auto& name = runner.name();
    const auto& run = runner.runs.front().manifest;
    if (!runner.runner.source.empty()) {
      add_line(
          gate.notes, "{} is simulated, so it verifies no hardware. {}", name,
          what_is_real(runner.runner));
    } else if (runner.runner.simulated) {
      simulated.push_back(name);
    } else if (runner.runner.is_virtual) {
      add_line(
          gate.notes,
          "{} is a virtual machine, so it does not verify its host's chip.",
          name);
    } else if (runner.runner.device == "cpu") {
      add_line(
          gate.notes,
          "{} compares the CPU with itself, which checks only the harness.",
          name);
    }
    if (!run.faults.empty()) {
      add_line(
          gate.notes, "{} ran with injected faults: {}.", name,
          some_of(run.faults));
    }
    if (!run.unavailable.empty()) {
      add_line(
          gate.notes, "{} had no working {} device: {}", name,
          runner.runner.device, run.unavailable);
    }
  }
  if (!simulated.empty()) {
    add_line(
        gate.notes,
        "Simulated, so no hardware is verified there: {}. The simulator's "
        "eager ops are CPU kernels, so their results check only the harness.",
        some_of(simulated));
  }
}

} // namespace

Status Gate::status() const {
  if (tally.counts.failed() > 0) {
    return Status::kFail;
  }
  return problems.empty() ? Status::kPass : Status::kUnverified;
}

std::size_t Gate::count(Coverage coverage) const {
  return std::ranges::count(suites, coverage, &SuiteRow::coverage);
}

bool Gate::verified_hardware() const {
  return std::ranges::any_of(tally.runners, [](const RunnerTally& runner) {
    return !runner.runner.simulated && runner.runner.device != "cpu" &&
        runner.counts.passed() > 0 &&
        runner.runs.front().manifest.faults.empty();
  });
}

Gate judge(Tally tally, const Config& config, bool own_run) {
  if (!own_run) {
    add_missing_runners(tally, config);
  }
  Gate gate{.tally = std::move(tally)};
  gate.problems = gate.tally.problems;
  gate.on_ci = std::ranges::any_of(gate.tally.runners, [&](const auto& runner) {
    return config.find_runner(runner.name()) != nullptr;
  });
  gate.suites = judge_suites(gate.tally);
  for (auto& row : gate.suites) {
    place_in_headline(row, gate, config);
  }
  add_notes(gate);
  check_requirements(gate, config, own_run);
  gate.disagreements = find_disagreements(gate.tally);
  return gate;
}

} // namespace mpsgate::reports
