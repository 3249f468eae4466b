#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reports/gate/gate.h"

// What the terminal, Markdown and HTML all say, worded once. The text is raw:
// each format escapes it.
namespace mpsgate::reports {

struct Cell {
  std::string text;
  std::string_view label; // "XPASS", shown before the text
  Status status = Status::kPass; // gives the label its colour
  bool is_code = false;

  static Cell of(Status status, std::string text = {}) {
    return {std::move(text), row_of(status).label, status};
  }
  static Cell of(Verdict verdict, std::string text = {}) {
    return {std::move(text), row_of(verdict).label, status_of(verdict)};
  }
  static Cell code(std::string text) {
    return {.text = std::move(text), .is_code = true};
  }
};

struct Table {
  std::string title;
  std::vector<std::string> header;
  std::vector<std::vector<Cell>> rows;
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

} // namespace mpsgate::reports
