#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/core/text.h"
#include "reports/formats/content.h"

namespace mpsgate::reports {

std::string verdict_summary(const Gate& gate) {
  const auto& counts = gate.tally.counts;
  std::vector<std::string> verdicts;
  for (std::size_t i = 0; i < kVerdicts.size(); ++i) {
    if (const auto cases = counts[static_cast<Verdict>(i)]) {
      verdicts.push_back(
          fmt::format("{} {}", with_commas(cases), kVerdicts.at(i).label));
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
    const bool simulated = std::ranges::any_of(
        gate.tally.runners,
        [](const auto& runner) { return runner.runner.simulated; });
    summary += simulated ? "; simulated, so no hardware was verified"
                         : "; no hardware was verified";
    if (std::ranges::any_of(gate.tally.runners, [](const auto& runner) {
          return !runner.runner.source.empty();
        })) {
      summary += " (PyTorch's code is real, Apple's is not)";
    }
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

std::string finding_title(const Finding& finding) {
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

std::string finding_extent(const Gate& gate, const Finding& finding) {
  std::vector<std::string> runners;
  for (const auto& runner : gate.tally.runners) {
    if (finding.cases_by_runner.contains(runner.runner.name)) {
      runners.push_back(runner_label(runner.runner));
    }
  }
  return one_line(
      fmt::format(
          "{} on {}", count_of(finding.cases, "case"), some_of(runners)));
}

std::vector<std::string> finding_lines(
    const Finding& finding,
    std::size_t detail_lines) {
  constexpr std::size_t kLongLine = 2000;
  std::vector<std::string> lines;
  const auto add = [&](std::string_view label, const std::string& text) {
    if (!text.empty()) {
      lines.push_back(fmt::format("{:<8}{}", label, one_line(text, kLongLine)));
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
  for (std::size_t i = 1; i < finding.examples.size(); ++i) {
    const auto& other = finding.examples[i].result;
    if (other.op.empty()) {
      add("also", other.id);
    } else if (!other.needs.empty() && other.needs != result.needs) {
      add("also", fmt::format("{} ({})", other.id, other.needs));
    }
  }
  // Never cut: half a command is of no use.
  if (const auto command = rerun_command(finding, example); !command.empty()) {
    lines.push_back(fmt::format("{:<8}{}", "rerun", printable(command)));
  }
  return lines;
}

std::size_t failing_findings(const Gate& gate) {
  return std::ranges::count_if(gate.tally.findings, [](const Finding& finding) {
    return row_of(finding.verdict).fails_gate;
  });
}

} // namespace mpsgate::reports
