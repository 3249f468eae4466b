#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "harness/core/text.h"
#include "reports/formats/formats.h"

namespace mpsgate::reports {
namespace {

constexpr std::size_t kPerLevel = 10;
constexpr std::size_t kAnnotationLines = 8;

// The escapes that GitHub's Actions runner undoes (its ActionCommand.cs).
std::string as_message(std::string_view text) {
  return replaced(replaced(printable(text), "%", "%25"), "\n", "%0A");
}

std::string as_property(std::string_view text) {
  return replaced(replaced(as_message(text), ":", "%3A"), ",", "%2C");
}

// The annotations of one level, of which GitHub shows only kPerLevel.
struct Annotations {
  std::string text;
  std::size_t count = 0;

  void add(
      std::string_view level,
      std::string_view title,
      std::string_view message,
      std::size_t limit = kPerLevel) {
    if (count < limit) {
      ++count;
      text += fmt::format(
          "::{} title={}::{}\n", level, as_property(title),
          as_message(message));
    }
  }
};

} // namespace

std::string to_annotations(const Gate& gate) {
  Annotations errors;
  errors.add(
      gate.status() == Status::kPass ? "notice" : "error",
      fmt::format("mpsgate {}", row_of(gate.status()).conclusion),
      verdict_summary(gate));
  for (const auto& problem : gate.problems) {
    errors.add(
        "error", "Unmet requirement", one_line(problem, 1000), kPerLevel / 2);
  }
  for (const auto& finding :
       failing_findings(gate) | std::views::take(kPerLevel)) {
    const auto message = fmt::format(
        "{}\n{}", finding_extent(gate, finding),
        fmt::join(finding_lines(finding, kAnnotationLines), "\n"));
    errors.add("error", finding_title(finding), message);
  }
  Annotations warnings;
  for (const auto& [change, count] : gate.changes.value_or(Changes())) {
    if (change.way == Change::Way::kNewlyUnverified) {
      const auto message = fmt::format(
          "{} of {} on {}: {}", count_of(count.cases, "case"), change.suite,
          change.runner, change.cause);
      warnings.add(
          "warning", "Newly unverified", one_line(message), kPerLevel / 2);
    }
  }
  for (const auto& fixed : gate.tally.fixed) {
    const auto message = fmt::format(
        "The known failure at {} now passes on {}.", fixed.entry->place,
        fixed.runner);
    warnings.add("warning", "XPASS", one_line(message));
  }
  return errors.text + warnings.text;
}

} // namespace mpsgate::reports
