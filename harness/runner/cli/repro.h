#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/core/issue.h"
#include "harness/runner/supervisor/worker.h"

// The forms of `mpsgate repro`. Those that return an int give the exit status.
namespace mpsgate::runner {

struct ReproOptions {
  Setup setup;
  std::string subject; // an issue or a case id
  bool all = false;
  bool install = false; // fetch and build an affected release that is not there
  std::filesystem::path out = "mpsgate-repro";
  double shrink_seconds = 120;
  std::vector<std::string> versions; // of torch, for --across
};

// The entries of `list issues --json`.
nlohmann::json read_catalogue(Worker& worker);

// The red and the green run of one issue.
int repro_issue(const Thread& thread, const ReproOptions& options);

// Entries that have no red run, and large ones that were not allowed, are named
// and leave the status alone.
int repro_all_issues(const ReproOptions& options);

// Shrinks the case, writes its script, its GoogleTest case and an issue text,
// and prints the script.
int write_reproducer(const ReproOptions& options);

// Runs the case under each release, and names the first bad one.
int run_across(const std::string& id, const ReproOptions& options);

// Runs one case under another torch release, through the launcher, and leaves
// the results in `out`/torch-VERSION. It is a SKIP if no verdict was recorded.
Outcome run_under_release(
    const std::string& version,
    const std::string& id,
    const Setup& setup,
    const std::filesystem::path& out);

} // namespace mpsgate::runner
