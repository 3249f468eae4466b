#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "harness/core/result.h"
#include "harness/core/shard.h"

namespace mpsgate::reports {

// What the user selected. An empty list selects everything.
struct Filters {
  std::vector<std::string> suites;
  std::vector<std::string> ops;
  std::vector<std::string> dtypes;
  std::vector<std::string> cases;

  bool operator==(const Filters&) const = default;

  // Whether they leave out cases of a suite that they select.
  bool select_cases() const {
    return !ops.empty() || !dtypes.empty() || !cases.empty();
  }
};

// From the fewest cases to the most.
inline const std::vector<std::string> kLevels{"smoke", "quick", "full"};

struct SuiteInfo {
  std::string name;
  // Why the whole suite did not run here ("not selected"); empty if it was due.
  std::string not_run;
  // The one shard that runs all of it, or 0 if its cases are spread over all.
  int shard = 0;
};

enum class RunState : std::uint8_t {
  kRunning, // or killed before it could say otherwise
  kInterrupted,
  kComplete,
};

// What a run set out to do and how far it got: run.json in its folder.
struct Manifest {
  Runner runner;
  std::string level = "quick";
  std::uint64_t seed = 0;
  Shard shard;
  Filters filters;
  std::string commit; // of the project under test; empty outside git
  std::vector<std::string> faults; // injected with --fault
  std::vector<SuiteInfo> suites; // every suite that exists, selected or not
  // Why the device could not be used; empty if it works.
  std::string unavailable;
  // The words that rerun a case once `--case ID` follows them, unquoted:
  // {"./gate", "run", "--device", "sim", "--seed", "7"}.
  std::vector<std::string> rerun;

  // RunWriter sets these.
  RunState state = RunState::kRunning;
  std::uint64_t cases = 0;
  double seconds = 0;
};

// 0 for smoke, 1 for quick, 2 for full, and -1 for any other word.
int rank_of_level(const std::string& level);

// The runner's facts as run.json and results.json hold them.
nlohmann::ordered_json to_json(const Runner& runner);

void write_manifest(const std::filesystem::path& folder, const Manifest& run);

// Throws std::runtime_error, naming the file and the cause.
Manifest read_manifest(const std::filesystem::path& folder);

// How the things that two runs tested differ ("chip M1, not M4"), or nothing.
std::string other_machine(const Manifest& run, const Manifest& other);

// How two runs differ such that they cannot be parts of one ("seed 1, not 0"),
// or nothing. The shard's index is not compared.
std::string mismatch(const Manifest& run, const Manifest& other);

} // namespace mpsgate::reports
