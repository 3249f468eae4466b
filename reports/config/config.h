#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/config/patterns.h"

namespace mpsgate::reports {

// A CI runner, and what it must be and verify.
struct DeclaredRunner {
  std::string name;
  std::string place; // "mpsgate.toml:12"
  std::string device = "mps"; // "sim" also covers "sim:m1"
  Wildcards chip;
  std::optional<bool> is_virtual;
  Wildcards verifies{Wildcard("*")};
  Wildcards except;
  std::string level = "quick"; // the lowest that will do
  double may_skip = 0.5; // of each required suite's cases
  bool optional = false; // may deliver nothing
};

struct LocalOnly {
  Wildcard suites;
  std::string reason;
  std::string place;
};

enum class Framework : std::uint8_t { kJunit, kPytest, kGoogleTest };

// A suite of the user's own or, with `files`, one suite for each file.
struct DeclaredSuite {
  std::string name;
  std::string place;
  Framework framework = Framework::kJunit;
  std::vector<std::string> command; // empty for the framework's default
  bool through_shell = false; // `command` is one line for /bin/sh
  std::vector<std::string> files; // globs
  std::string junit; // glob of the command's own XML files
  std::optional<double> timeout;
  bool serial = false; // runs with no other suite beside it
  std::map<std::string, std::string> env;
};

// mpsgate.toml; docs/configuration.md describes it.
struct Config {
  std::filesystem::path root; // what its relative paths start from
  std::filesystem::path known_failures;
  std::vector<DeclaredRunner> runners;
  std::vector<LocalOnly> local_only;
  std::vector<DeclaredSuite> suites;

  const DeclaredRunner* find_runner(std::string_view name) const;
  const LocalOnly* find_local_only(std::string_view suite) const;
  // A wildcard leaves out the local-only suites; their own name does not.
  bool must_verify(const DeclaredRunner& runner, std::string_view suite) const;
};

// With no `file`, looks in the working folder and above it, up to the top of
// the git repository; finding nothing gives the defaults. Throws
// std::runtime_error as "FILE:LINE: cause".
Config load_config(const std::filesystem::path& file = {});

} // namespace mpsgate::reports
