#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/core/text.h"
#include "reports/formats/content.h"
#include "reports/formats/formats.h"

namespace mpsgate::reports {
namespace {

constexpr std::size_t kPerKind = 10;
constexpr std::size_t kAnnotationLines = 8;

// The escapes of the runner's ActionCommand.cs.
std::string as_message(std::string_view text) {
  return replaced(replaced(printable(text), "%", "%25"), "\n", "%0A");
}

std::string as_property(std::string_view text) {
  return replaced(replaced(as_message(text), ":", "%3A"), ",", "%2C");
}

std::string command(
    std::string_view kind,
    std::string_view title,
    std::string_view message) {
  return fmt::format(
      "::{} title={}::{}\n", kind, as_property(title), as_message(message));
}

} // namespace

std::string to_annotations(const Gate& gate) {
  const auto title =
      fmt::format("mpsgate {}", row_of(gate.status()).conclusion);
  std::vector<std::string> errors{command(
      gate.status() == Status::kPass ? "notice" : "error", title,
      verdict_summary(gate))};
  for (std::size_t i = 0;
       i < gate.problems.size() && errors.size() < kPerKind / 2; ++i) {
    errors.push_back(command(
        "error", "Unmet requirement", one_line(gate.problems[i], 1000)));
  }
  for (std::size_t i = 0;
       i < failing_findings(gate) && errors.size() < kPerKind; ++i) {
    const auto& finding = gate.tally.findings[i];
    const auto message = fmt::format(
        "{}\n{}", finding_extent(gate, finding),
        fmt::join(finding_lines(finding, kAnnotationLines), "\n"));
    errors.push_back(command("error", finding_title(finding), message));
  }
  std::vector<std::string> warnings;
  for (std::size_t i = 0; gate.changes && i < gate.changes->size(); ++i) {
    const auto& change = (*gate.changes)[i];
    if (change.kind == Change::Kind::kNewlyUnverified &&
        warnings.size() < kPerKind / 2) {
      warnings.push_back(command(
          "warning", "Newly unverified",
          one_line(
              fmt::format(
                  "{} of {} on {}: {}", count_of(change.cases, "case"),
                  change.suite, change.runner, change.cause))));
    }
  }
  for (const auto& fixed : gate.tally.fixed) {
    if (warnings.size() < kPerKind) {
      warnings.push_back(command(
          "warning", "XPASS",
          one_line(
              fmt::format(
                  "The known failure at {} now passes on {}.",
                  fixed.entry->place, fixed.runner))));
    }
  }
  return fmt::format("{}{}", fmt::join(errors, ""), fmt::join(warnings, ""));
}

} // namespace mpsgate::reports
