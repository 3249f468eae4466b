#pragma once

#include <filesystem>
#include <iosfwd>
#include <vector>

#include "reports/status.h"

namespace mpsgate::reports {

struct ReportOptions {
  // Run folders, or folders with run folders below them.
  std::vector<std::filesystem::path> folders;
  std::filesystem::path out;
  // Empty: mpsgate.toml in the working folder or above it, if there is one.
  std::filesystem::path config;
  // Earlier runs to compare with; empty for none.
  std::filesystem::path against;
  // Of the working folder; empty outside git.
  std::string commit;
  // Set by `run`, which answers only for its own shard on its own runner.
  bool own_run = false;
  // Whether known failures count as failures.
  bool strict = false;
  // Whether to write GitHub's step summary, annotations and comment.md too.
  bool github = false;
  bool color = false;
  // For pytest's summary, which has shown the failures already.
  bool tables_only = false;
};

// Throws now what write_reports would throw only after a long run: for a bad
// configuration, known-failures file or `against`.
void check_report_inputs(const ReportOptions& options);

// Merges the runs, writes results.json, gate.md, junit.xml and report.html,
// prints the findings and the tables, and gives the exit status. Bad input
// throws std::runtime_error with one line for the user.
int write_reports(const ReportOptions& options, std::ostream& terminal);

} // namespace mpsgate::reports
