#pragma once

#include <filesystem>
#include <iosfwd>
#include <string>
#include <vector>

namespace mpsgate::reports {

struct AcceptOptions {
  std::vector<std::filesystem::path> folders;
  std::filesystem::path config; // as in ReportOptions
  // For each new entry.
  std::string reason;
  std::string link;
};

// Records the runs' new failures in the known-failures file, one entry for each
// cause. Bad input throws std::runtime_error with one line for the user.
void accept_failures(const AcceptOptions& options, std::ostream& terminal);

} // namespace mpsgate::reports
