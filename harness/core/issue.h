#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace mpsgate::core {

// A Regression as `list issues --json` prints it, which is also how it reaches
// the runner. suites/regressions/catalogue.cpp writes the keys.
struct Issue {
  nlohmann::json fields;

  std::string operator[](const char* key) const {
    return fields.at(key);
  }
  bool has(const char* key) const {
    return !(*this)[key].empty();
  }
};

// A GitHub issue or pull request. `repository` is empty where none was named.
struct Thread {
  std::string repository; // "pytorch/pytorch", in lower case
  std::string number;

  bool operator==(const Thread&) const = default;
};

// Reads 163721, #163721, pytorch#163721, pytorch/pytorch#163721 or a URL.
std::optional<Thread> parse_thread(std::string_view text);

std::string link_of(const Issue& issue);

// Throws SetupError if the catalogue has no such entry.
Issue find_issue(const nlohmann::json& catalogue, const Thread& thread);

} // namespace mpsgate::core
