#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mpsgate::core {

// An entry of the regression catalogue, as the command line sees it.
struct Issue {
  std::string name; // "pytorch#163721", "huggingface/kernels#307"
  std::vector<std::string> also; // other threads about the same bug
  std::string mechanism;
  std::string summary;
  std::string releases;
  std::string chips;
  int batch = 0;
  bool large = false;

  std::string green_case;
  // Where the red run comes from. At most one is set.
  std::string fault;
  std::string twin_case;
  std::string
      twin_chip; // the simulated chip that shows it red, if only one does
  // A torch release that shows it red on any Metal device, in their place.
  std::string red_release;
  std::string control_case; // passes under `fault`
  // The cause that the red run must give, and a part of its detail.
  std::string red_cause;
  std::string red_text;

  std::string omitted; // why a run is missing
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(
    Issue,
    name,
    also,
    mechanism,
    summary,
    releases,
    chips,
    batch,
    large,
    green_case,
    fault,
    twin_case,
    twin_chip,
    red_release,
    control_case,
    red_cause,
    red_text,
    omitted)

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
const Issue& find_issue(const std::vector<Issue>& issues, const Thread& thread);

} // namespace mpsgate::core
