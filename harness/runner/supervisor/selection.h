#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "harness/runner/supervisor/backlog.h"
#include "harness/runner/supervisor/pool.h"
#include "reports/runs/manifest.h"

namespace mpsgate::runner {

inline bool contains(
    const std::vector<std::string>& names,
    const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

// What a user's filters select.
struct Selection {
  std::vector<Group> groups;
  std::vector<CaseResult> left_out; // a SKIP for each part that cannot run
  std::vector<SuiteInfo> suites; // all that exist, selected or not
};

// Asks the pool's idle workers, whose Setup must have the same ops and dtypes.
// Throws SetupError for an unknown name, and where the filters match nothing.
Selection select(const Filters& filters, Pool& pool);

// Every suite, without starting Python.
std::vector<SuiteFacts> known_suites(Worker& native);

} // namespace mpsgate::runner
