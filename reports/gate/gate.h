#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/config/config.h"
#include "reports/gate/compare.h"
#include "reports/gate/tally.h"
#include "reports/status.h"

namespace mpsgate::reports {

struct SuiteOnRunner {
  Status status = Status::kSkip;
  Counts counts;
  std::string why; // unless it passed
  bool required = false;
  const RunnerTally* runner = nullptr; // in Gate::tally
};

// Where a suite counts in "9 suites = 7 run + 1 local-only + 1 not run".
enum class Coverage : std::uint8_t { kRun, kLocalOnly, kNowhere };

struct SuiteRow {
  std::string name;
  Coverage coverage = Coverage::kNowhere;
  std::string local_only_reason;
  std::vector<SuiteOnRunner> runners; // as Tally::runners
};

// The judgement of merged runs: what every output format shows.
struct Gate {
  Tally tally; // with an empty runner for each one that is missing
  std::vector<SuiteRow> suites;
  bool on_ci = false; // mpsgate.toml declares some of the runners
  std::vector<std::string> problems; // each keeps the gate from passing
  std::vector<std::string> notes;
  Disagreements disagreements;
  std::optional<Changes> changes; // with --against

  Status status() const;
  std::size_t count(Coverage coverage) const;
  // Whether a case passed on a device that is neither simulated nor the CPU,
  // with no fault injected.
  bool verified_hardware() const;
};

// With `own_run`, only the runner at hand answers to the requirements, and
// only for the suites that it was asked to run.
Gate judge(Tally tally, const Config& config, bool own_run);

// Marks the required suites, and adds a problem for each requirement that is
// not met: those of mpsgate.toml, a working device, and what the user named.
void check_requirements(Gate& gate, const Config& config, bool own_run);

} // namespace mpsgate::reports
