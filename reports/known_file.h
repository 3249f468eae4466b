#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/core/result.h"

namespace mpsgate::reports {

// An entry for the known-failures file. Its strings are literal, apart from
// `case_prefix`, which stands for every id that starts with it.
struct NewEntry {
  Runner runner;
  std::string suite;
  Verdict verdict = Verdict::kFail;
  std::string kind;
  std::vector<std::string> ops;
  std::vector<std::string> dtypes;
  std::vector<std::string> cases;
  std::string case_prefix;
  std::string example;
  std::string reason;
  std::string link;
};

// The keys that say on which runners an entry holds.
std::string runner_keys(const Runner& runner);

// Puts each entry at its sorted place among the file's own, whose every byte
// stays. The file is replaced in one step.
void add_to_known_file(
    const std::filesystem::path& file,
    const std::vector<NewEntry>& entries);

} // namespace mpsgate::reports
