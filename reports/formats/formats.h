#pragma once

#include <cstddef>
#include <string>

#include "reports/gate/gate.h"
#include "reports/report.h"

// One function for each output, all over the same Gate.
namespace mpsgate::reports {

// GitHub drops a larger step summary and refuses a larger comment. It counts a
// comment in characters, and bytes are never fewer.
inline constexpr std::size_t kSummaryBytes = 1'000'000;
inline constexpr std::size_t kCommentBytes = 65'000;

// Findings past this many are only counted, in results.json and on the page.
inline constexpr std::size_t kMaxFindings = 2000;

// Ends with the verdict, after a line that names `out`.
std::string to_terminal(const Gate& gate, const ReportOptions& options);

// Starts with the verdict. Leaves out rows and findings, and says so, until it
// fits in `max_bytes`.
std::string to_markdown(const Gate& gate, std::size_t max_bytes);

std::string to_results_json(const Gate& gate);
std::string to_junit(const Gate& gate);
std::string to_html(const Gate& gate);

// Workflow commands for GitHub Actions, within its ten of a level per step.
std::string to_annotations(const Gate& gate);

} // namespace mpsgate::reports
