#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/text.h"
#include "reports/gate/gate.h"
#include "reports/report.h"

namespace mpsgate::reports {

// What the terminal, Markdown and HTML all say, worded once. The text is raw:
// each format escapes it.

struct Cell {
  Cell(std::string text) : text(std::move(text)) {}
  Cell(std::uint64_t count) : text(with_commas(count)) {}
  Cell(Status status, std::string text = {})
      : text(std::move(text)), label(row_of(status).label), status(status) {}
  Cell(Verdict verdict, std::string text = {})
      : text(std::move(text)),
        label(row_of(verdict).label),
        status(status_of(verdict)) {}

  static Cell code(std::string text) {
    Cell cell(std::move(text));
    cell.is_code = true;
    return cell;
  }

  std::string text;
  std::string_view label; // "XPASS", shown before the text
  Status status = Status::kPass; // gives the label its colour
  bool is_code = false;
};

struct Table {
  std::string title;
  std::vector<std::string> header;
  std::vector<std::vector<Cell>> rows;

  template <class... Cells>
  std::vector<Cell>& add_row(const Cells&... cells) {
    return rows.emplace_back(std::vector{Cell(cells)...});
  }
};

// Local-only suites; suites that verified nothing or failed; every suite.
std::vector<Table> gate_tables(const Gate& gate);

// The runners, changes, disagreements, known failures, skips and observations.
// Tables without rows are left out.
std::vector<Table> detail_tables(const Gate& gate);

// The failures past the first `shown`, one row for each cause.
Table further_findings(const Gate& gate, std::size_t shown);

// What follows "PASSED", "FAILED" or "UNVERIFIED" in the last line.
std::string verdict_summary(const Gate& gate);

std::string headline(const Gate& gate);

// "m1 (simulated)"
std::string runner_label(const Runner& runner);

// "FAIL values in ops: add (float16)"
std::string finding_title(const FindingGroup& finding);

// "120 cases on m1, m2 (virtual)"
std::string finding_extent(const Gate& gate, const FindingGroup& finding);

// The case, what went wrong, what the failure needs, and the command to rerun.
std::vector<std::string> finding_lines(
    const FindingGroup& finding,
    std::size_t detail_lines);

// The findings that fail the gate.
std::span<const FindingGroup> failing_findings(const Gate& gate);

inline constexpr std::string_view kLegend =
    "A SKIP is unverified on that runner, never passed. UNVERIFIED means that "
    "the suite ran and verified nothing: every case skipped by name, or the "
    "device did not work. MISSING means that a runner or shard did not "
    "deliver. PASS means that at least one case passed and none failed, known "
    "failures aside.";

// One function for each output, all over the same Gate.

// GitHub drops a larger step summary and refuses a larger comment. It counts a
// comment in characters, and bytes are never fewer.
inline constexpr std::size_t kSummaryBytes = 1'000'000;
inline constexpr std::size_t kCommentBytes = 65'000;

// Findings past this many are only counted, in results.json and on the page.
inline constexpr std::size_t kMaxFindings = 2000;

// Ends with the verdict, after a line that names `out`.
void print_report(
    const Gate& gate,
    const ReportOptions& options,
    std::ostream& out);

// Starts with the verdict. Leaves out rows and findings, and says so, until it
// fits in `max_bytes`.
std::string to_markdown(const Gate& gate, std::size_t max_bytes);

std::string to_results_json(const Gate& gate);
std::string to_junit(const Gate& gate);
std::string to_html(const Gate& gate);

// Workflow commands for GitHub Actions, within its ten of a level per step.
std::string to_annotations(const Gate& gate);

} // namespace mpsgate::reports
