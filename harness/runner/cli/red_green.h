#pragma once

#include <filesystem>
#include <ostream>

#include "harness/core/issue.h"
#include "harness/runner/supervisor/worker.h"

// The red and the green run of the catalogue's issues. Both give the exit
// status.
namespace mpsgate::runner {

// An affected torch release gives the red run where the cache holds it.
struct Releases {
  bool install = false; // also fetch and build a release that is not there
  std::filesystem::path folder; // for its results
};

// The entries of `list issues --json`.
nlohmann::json read_catalogue(Worker& worker);

int repro_issue(
    const Thread& thread,
    const Setup& setup,
    const Releases& releases,
    std::ostream& out);

// Entries that have no red run, and large ones that were not allowed, are named
// and leave the status alone.
int repro_all_issues(
    const Setup& setup,
    const Releases& releases,
    std::ostream& out);

} // namespace mpsgate::runner
