#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <tuple>

#include "harness/core/text.h"
#include "reports/formats/formats.h"

namespace mpsgate::reports {
namespace {

std::string suite_and_op(const std::string& suite, const std::string& op) {
  return op.empty() ? suite : fmt::format("{}: {}", suite, op);
}

std::string chip_label(const Runner& runner) {
  auto chip = runner;
  chip.name = runner.chip.empty() ? runner.name : runner.chip;
  return chip.name.starts_with("Simulated") ? chip.name : runner_label(chip);
}

Table runners_table(const Gate& gate) {
  Table table{
      "Runners",
      {"Runner", "Device", "Chip", "OS", "torch", "Level", "Seed", "Shards",
       "Cases"}};
  for (const auto& tally : gate.tally.runners) {
    if (tally.runs.empty()) {
      continue;
    }
    const auto& runner = tally.runner;
    const auto& run = tally.runs.front().manifest;
    std::set<int> shards;
    for (const auto& part : tally.runs) {
      shards.insert(part.manifest.shard.index);
    }
    const auto family =
        runner.gpu_family.empty() ? "" : " (" + runner.gpu_family + ')';
    table.add_row(
        runner_label(runner), runner.device, runner.chip + family, runner.os,
        runner.torch, run.level, std::to_string(run.seed),
        fmt::format("{} of {}", shards.size(), run.shard.count),
        tally.counts.total());
  }
  return table;
}

Table changes_table(const Changes& changes) {
  Table table{
      "Changes since the earlier run",
      {"Change", "Runner", "Suite", "Cases", "Cause", "Example"}};
  for (const auto& [change, count] : changes) {
    table.add_row(
        std::string(change.label()), change.runner,
        suite_and_op(change.suite, change.op), count.cases, change.cause,
        Cell::code(count.example));
  }
  if (changes.empty()) {
    table.header = {"Change"};
    table.add_row("none: nothing is newly failing, fixed or unverified");
  }
  return table;
}

// One verdict if all of a chip's runners agree, and else each with its runners.
Cell chip_verdict(
    const Gate& gate,
    const std::vector<std::size_t>& runners,
    const Disagreement& disagreement) {
  std::map<std::string_view, std::vector<std::string>> names;
  Cell last{"not run"};
  for (const auto index : runners) {
    if (const auto verdict = disagreement.verdicts[index]) {
      names[row_of(*verdict).label].push_back(
          gate.tally.runners[index].runner.name);
      last = *verdict;
    }
  }
  if (names.size() < 2) {
    return last;
  }
  std::string text;
  for (const auto& [label, those] : names) {
    text += fmt::format("; {} on {}", label, some_of(those, 3));
  }
  return {text.substr(2)};
}

Table disagreements_table(const Gate& gate) {
  std::map<std::string, std::vector<std::size_t>> runners_by_chip;
  for (std::size_t i = 0; i < gate.tally.runners.size(); ++i) {
    if (const auto& runner = gate.tally.runners[i]; !runner.runs.empty()) {
      runners_by_chip[chip_label(runner.runner)].push_back(i);
    }
  }
  Table table{"Where runners disagree, by chip", {"Suite", "Kind", "Cases"}};
  for (const auto& [chip, runners] : runners_by_chip) {
    table.header.push_back(chip);
  }
  table.header.emplace_back("Example");
  for (const auto& [disagreement, count] : gate.disagreements) {
    auto& cells = table.add_row(
        suite_and_op(disagreement.suite, disagreement.op), disagreement.cause,
        count.cases);
    for (const auto& [chip, runners] : runners_by_chip) {
      cells.push_back(chip_verdict(gate, runners, disagreement));
    }
    cells.push_back(Cell::code(count.example));
  }
  return table;
}

std::string why_known(const FindingGroup& finding) {
  if (finding.known == nullptr) { // a suite of the user's said XFAIL itself
    return finding.examples.front().result.outcome.detail;
  }
  const auto& entry = *finding.known;
  auto text = entry.reason.empty() ? entry.place : entry.reason;
  return entry.link.empty() ? text : text + ' ' + entry.link;
}

Table known_table(const Gate& gate) {
  Table table{"Known failures (XFAIL)", {"Suite", "Kind", "Cases", "Reason"}};
  for (const auto& finding : gate.tally.findings) {
    if (finding.verdict == Verdict::kXfail) {
      table.add_row(
          suite_and_op(finding.suite, some_of(finding.ops, 3)), finding.cause,
          finding.cases, why_known(finding));
    }
  }
  return table;
}

Table fixed_table(const Gate& gate) {
  Table table{
      "Known failures that now pass (XPASS)",
      {"Entry", "Runner", "Passed", "Still failing", "Reason"}};
  for (const auto& fixed : gate.tally.fixed) {
    table.add_row(
        fixed.entry->place, fixed.runner,
        Cell(Verdict::kXpass, with_commas(fixed.passed)), fixed.still_failing,
        fixed.entry->reason);
  }
  return table;
}

// Runners that skip the same ops for the same reason share a row.
Table skips_table(const Gate& gate) {
  struct Alike {
    std::uint64_t cases = 0;
    std::vector<std::string> runners;
  };
  using Key = std::tuple<std::string, std::string, std::set<std::string>>;
  std::map<Key, Alike> groups;
  for (const auto& runner : gate.tally.runners) {
    for (const auto& [name, suite] : runner.suites) {
      for (const auto& [reason, skipped] : suite.skips) {
        auto& alike = groups[{name, reason, skipped.ops}];
        alike.cases += skipped.cases;
        alike.runners.push_back(runner.name());
      }
    }
  }
  std::vector<std::pair<Key, Alike>> sorted(groups.begin(), groups.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& group) {
    return group.second.cases;
  });
  Table table{
      "Skipped by name: what the device lacks, and other reasons",
      {"Suite", "Runner", "Cases", "Reason", "Ops"}};
  for (const auto& [key, alike] : sorted) {
    const auto& [suite, reason, ops] = key;
    const auto count =
        ops.size() > 1 ? fmt::format("{} ops: ", ops.size()) : "";
    table.add_row(
        suite, some_of(alike.runners, 3), alike.cases, reason,
        count + some_of(ops, ops.size()));
  }
  return table;
}

Table observations_table(const Gate& gate) {
  std::map<std::pair<std::string, std::string>, std::set<std::string>> chips;
  for (const auto& runner : gate.tally.runners) {
    const auto label =
        fmt::format("{} ({})", runner.name(), chip_label(runner.runner));
    for (const auto& [id, observed] : runner.observations) {
      chips[{id, observed}].insert(label);
    }
  }
  Table table{"Observed on each runner", {"Case", "Runner", "Observed"}};
  for (const auto& [key, runners] : chips) {
    table.add_row(Cell::code(key.first), some_of(runners, 3), key.second);
  }
  return table;
}

} // namespace

std::vector<Table> detail_tables(const Gate& gate) {
  std::vector<Table> tables;
  if (gate.changes) {
    tables.push_back(changes_table(*gate.changes));
  }
  for (const auto make :
       {disagreements_table, fixed_table, known_table, skips_table,
        observations_table, runners_table}) {
    if (auto table = make(gate); !table.rows.empty()) {
      tables.push_back(std::move(table));
    }
  }
  return tables;
}

Table further_findings(const Gate& gate, std::size_t shown) {
  struct Sum {
    std::uint64_t findings = 0;
    std::uint64_t cases = 0;
    std::set<std::string> ops;
  };
  std::map<std::tuple<std::string, Verdict, std::string>, Sum> sums;
  const auto further = failing_findings(gate) | std::views::drop(shown);
  for (const auto& finding : further) {
    auto& sum = sums[{finding.suite, finding.verdict, finding.cause}];
    ++sum.findings;
    sum.cases += finding.cases;
    sum.ops.insert(finding.ops.begin(), finding.ops.end());
  }
  Table table{
      count_of(further.size(), "more finding") + ", in full in report.html",
      {"Suite", "Kind", "Findings", "Cases", "Ops"}};
  for (const auto& [key, sum] : sums) {
    const auto& [suite, verdict, cause] = key;
    table.add_row(
        suite, Cell(verdict, cause), sum.findings, sum.cases,
        some_of(sum.ops, 12));
  }
  return table;
}

} // namespace mpsgate::reports
