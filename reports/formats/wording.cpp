#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <tuple>

#include "harness/core/text.h"
#include "reports/formats/formats.h"
#include "reports/messages.h"

namespace mpsgate::reports {
namespace {

// Past this many suites with one status and reason, they share a row.
constexpr std::size_t kMaxAlikeRows = 8;

Cell status_cell(const SuiteOnRunner& cell) {
  const auto& counts = cell.counts;
  std::vector<std::string> parts;
  const auto add = [&](std::uint64_t cases, std::string_view word) {
    if (cases > 0) {
      add_line(parts, "{} {}", with_commas(cases), word);
    }
  };
  add(counts.failed(), "failed");
  add(counts.passed(), "passed");
  add(counts[Verdict::kXfail], "known");
  add(counts[Verdict::kSkip], "skipped");
  return {cell.status, fmt::to_string(fmt::join(parts, ", "))};
}

Table local_only_table(const Gate& gate) {
  Table table{
      fmt::format(
          "Local-only: verified by no CI runner ({})",
          gate.count(Coverage::kLocalOnly)),
      {"Suite", "Reason"}};
  for (const auto& row : gate.suites) {
    if (row.coverage == Coverage::kLocalOnly) {
      table.add_row(row.name, row.local_only_reason);
    }
  }
  return table;
}

// A SKIP matters only if the runner had to verify the suite, or no CI runner
// did.
bool needs_attention(
    const Gate& gate,
    const SuiteRow& row,
    const SuiteOnRunner& cell) {
  if (cell.status == Status::kSkip) {
    return cell.required || (gate.on_ci && row.coverage == Coverage::kNowhere);
  }
  return cell.status != Status::kPass;
}

Table not_passed_table(const Gate& gate) {
  using Key = std::tuple<Status, std::string, std::vector<std::string>>;
  std::map<Key, std::vector<std::string>> alike_suites;
  for (const auto& row : gate.suites) {
    std::map<std::pair<Status, std::string>, std::vector<std::string>> runners;
    for (const auto& cell : row.runners) {
      if (needs_attention(gate, row, cell)) {
        runners[{cell.status, cell.why}].push_back(
            runner_label(cell.runner->runner));
      }
    }
    for (const auto& [outcome, labels] : runners) {
      alike_suites[{outcome.first, outcome.second, labels}].push_back(row.name);
    }
  }
  Table table{
      "Suites that verified nothing, or failed, on a runner",
      {"Suite", "Runner", "Result", "Why"}};
  for (const auto& [key, suites] : alike_suites) {
    const auto& [status, why, runners] = key;
    const auto shared = fmt::format(
        "{}: {}", count_of(suites.size(), "suite"), some_of(suites, 2));
    const bool share_row =
        status != Status::kFail && suites.size() > kMaxAlikeRows;
    for (const auto& suite : share_row ? std::vector{shared} : suites) {
      table.add_row(suite, some_of(runners), status, why);
    }
  }
  return table;
}

Table every_suite_table(const Gate& gate) {
  Table table{"Every suite, every runner", {"Suite"}};
  for (const auto& runner : gate.tally.runners) {
    table.header.push_back(runner_label(runner.runner));
  }
  for (const auto& row : gate.suites) {
    auto& cells = table.add_row(row.name);
    for (const auto& cell : row.runners) {
      cells.push_back(status_cell(cell));
      if (cell.status == Status::kSkip) {
        cells.back().text = row.coverage == Coverage::kLocalOnly
            ? "local-only"
            : one_line(cell.why, 40);
      }
    }
  }
  return table;
}

} // namespace

std::string verdict_summary(const Gate& gate) {
  const auto& counts = gate.tally.counts;
  std::vector<std::string> verdicts;
  for (std::size_t i = 0; i < kVerdicts.size(); ++i) {
    if (const auto cases = counts[static_cast<Verdict>(i)]) {
      add_line(verdicts, "{} {}", with_commas(cases), kVerdicts.at(i).label);
    }
  }
  auto summary = count_of(counts.total(), "case");
  if (!verdicts.empty()) {
    summary += fmt::format(" ({})", fmt::join(verdicts, ", "));
  }
  if (gate.on_ci && gate.count(Coverage::kNowhere) == 0) {
    summary += fmt::format(
        "; {} = {} + {} local-only", count_of(gate.suites.size(), "suite"),
        with_commas(gate.count(Coverage::kRun)),
        with_commas(gate.count(Coverage::kLocalOnly)));
  }
  if (!gate.problems.empty()) {
    summary += "; " + count_of(gate.problems.size(), "unmet requirement");
  }
  if (!gate.verified_hardware()) {
    bool simulated = false;
    bool real_backend = false;
    for (const auto& runner : gate.tally.runners) {
      simulated |= runner.runner.simulated;
      real_backend |= !runner.runner.source.empty();
    }
    summary += simulated ? "; simulated, so no hardware was verified"
                         : "; no hardware was verified";
    summary += real_backend ? " (PyTorch's code is real, Apple's is not)" : "";
  }
  return summary + '.';
}

std::string headline(const Gate& gate) {
  const auto nowhere = gate.count(Coverage::kNowhere);
  return fmt::format(
      "{} = {} run on at least one {} + {} local-only{}.",
      count_of(gate.suites.size(), "suite"),
      with_commas(gate.count(Coverage::kRun)),
      gate.on_ci ? "CI runner" : "runner",
      with_commas(gate.count(Coverage::kLocalOnly)),
      nowhere > 0 ? fmt::format(" + {} not run", with_commas(nowhere)) : "");
}

std::string runner_label(const Runner& runner) {
  if (runner.simulated) {
    return runner.name +
        (runner.source.empty() ? " (simulated)" : " (simulated, real backend)");
  }
  return runner.is_virtual ? runner.name + " (virtual)" : runner.name;
}

std::string finding_title(const FindingGroup& finding) {
  auto title = fmt::format(
      "{} {} in {}", row_of(finding.verdict).label, one_line(finding.cause, 80),
      finding.suite);
  if (!finding.ops.empty()) {
    title += ": " + some_of(finding.ops);
  }
  if (!finding.dtypes.empty()) {
    title += fmt::format(" ({})", some_of(finding.dtypes));
  }
  return one_line(title);
}

std::string finding_extent(const Gate& gate, const FindingGroup& finding) {
  std::vector<std::string> runners;
  for (const auto& runner : gate.tally.runners) {
    if (finding.cases_by_runner.contains(runner.name())) {
      runners.push_back(runner_label(runner.runner));
    }
  }
  return one_line(
      fmt::format(
          "{} on {}", count_of(finding.cases, "case"), some_of(runners)));
}

std::vector<std::string> finding_lines(
    const FindingGroup& finding,
    std::size_t detail_lines) {
  constexpr std::size_t kLongLine = 2000;
  std::vector<std::string> lines;
  const auto add = [&](std::string_view label, const std::string& text) {
    if (!text.empty()) {
      add_line(lines, "{:<8}{}", label, one_line(text, kLongLine));
    }
  };
  const auto& example = finding.examples.front();
  const auto& result = example.result;
  add("case", result.id);
  std::string_view label = "found";
  for (const auto& line : lines_of(result.outcome.detail, detail_lines)) {
    add(std::exchange(label, ""), line);
  }
  add("needs", result.needs);
  add("shrunk", result.shrunk_id);
  for (const auto& [other, run] : finding.examples | std::views::drop(1)) {
    if (other.op.empty()) {
      add("also", other.id);
    } else if (!other.needs.empty() && other.needs != result.needs) {
      add("also", fmt::format("{} ({})", other.id, other.needs));
    }
  }
  // Never cut: half a command is of no use.
  if (const auto command = rerun_command(finding, example); !command.empty()) {
    add_line(lines, "{:<8}{}", "rerun", printable(command));
  }
  return lines;
}

std::span<const FindingGroup> failing_findings(const Gate& gate) {
  const auto& all = gate.tally.findings;
  const auto fails = [](const auto& one) {
    return row_of(one.verdict).fails_gate;
  };
  return {all.begin(), std::ranges::partition_point(all, fails)};
}

std::vector<Table> gate_tables(const Gate& gate) {
  return {
      local_only_table(gate), not_passed_table(gate), every_suite_table(gate)};
}

} // namespace mpsgate::reports
