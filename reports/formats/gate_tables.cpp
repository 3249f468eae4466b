#include <fmt/format.h>
#include <fmt/ranges.h>

#include <tuple>

#include "harness/core/text.h"
#include "reports/formats/content.h"

namespace mpsgate::reports {
namespace {

// Past this many suites with the same story, they share one row.
constexpr std::size_t kMaxAlikeRows = 8;

Cell status_cell(const SuiteOnRunner& cell) {
  const auto& counts = cell.counts;
  std::vector<std::string> parts;
  const auto add = [&](std::uint64_t cases, std::string_view word) {
    if (cases > 0) {
      parts.push_back(fmt::format("{} {}", with_commas(cases), word));
    }
  };
  add(counts.failed(), "failed");
  add(counts.passed(), "passed");
  add(counts[Verdict::kXfail], "known");
  add(counts[Verdict::kSkip], "skipped");
  return Cell::of(cell.status, fmt::to_string(fmt::join(parts, ", ")));
}

Table local_only_table(const Gate& gate) {
  Table table{
      fmt::format(
          "Local-only: verified by no CI runner ({})",
          gate.count(Coverage::kLocalOnly)),
      {"Suite", "Reason"}};
  for (const auto& row : gate.suites) {
    if (row.coverage == Coverage::kLocalOnly) {
      table.rows.push_back({{row.name}, {row.local_only_reason}});
    }
  }
  return table;
}

// A suite that was never meant to run there is not.
bool needs_attention(
    const Gate& gate,
    const SuiteRow& row,
    const SuiteOnRunner& cell) {
  if (cell.status == Status::kSkip) {
    return cell.required || (gate.on_ci && row.coverage == Coverage::kNowhere);
  }
  return cell.status != Status::kPass;
}

Table trouble_table(const Gate& gate) {
  using Story = std::tuple<Status, std::string, std::vector<std::string>>;
  std::map<Story, std::vector<std::string>> suites_by_story;
  for (const auto& row : gate.suites) {
    std::map<std::pair<Status, std::string>, std::vector<std::string>> runners;
    for (std::size_t i = 0; i < row.runners.size(); ++i) {
      if (const auto& cell = row.runners[i]; needs_attention(gate, row, cell)) {
        runners[{cell.status, cell.why}].push_back(
            runner_label(gate.tally.runners[i].runner));
      }
    }
    for (const auto& [outcome, labels] : runners) {
      suites_by_story[{outcome.first, outcome.second, labels}].push_back(
          row.name);
    }
  }
  Table table{
      "Suites that verified nothing, or failed, on a runner",
      {"Suite", "Runner", "Result", "Why"}};
  for (const auto& [story, suites] : suites_by_story) {
    const auto& [status, why, runners] = story;
    const auto shared = fmt::format(
        "{}: {}", count_of(suites.size(), "suite"), some_of(suites, 2));
    const bool share_row =
        status != Status::kFail && suites.size() > kMaxAlikeRows;
    for (const auto& suite : share_row ? std::vector{shared} : suites) {
      table.rows.push_back(
          {{suite}, {some_of(runners)}, Cell::of(status), {why}});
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
    auto& cells = table.rows.emplace_back(std::vector<Cell>{{row.name}});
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

std::vector<Table> gate_tables(const Gate& gate) {
  return {local_only_table(gate), trouble_table(gate), every_suite_table(gate)};
}

} // namespace mpsgate::reports
