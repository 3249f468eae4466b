#include "harness/core/issue.h"

#include <fmt/format.h>

#include <regex>

#include "harness/core/setup.h"
#include "harness/core/text.h"

namespace mpsgate::core {
namespace {

// std::regex recurses on each character, and no link is this long.
constexpr std::size_t kLongestLink = 500;

bool names(const std::string& name, const Thread& wanted) {
  auto thread = parse_thread(name).value();
  return thread.number == wanted.number &&
      (wanted.repository.empty() || thread.repository == wanted.repository);
}

} // namespace

std::optional<Thread> parse_thread(std::string_view text) {
  // Not the id of a regression's case, which also ends in an issue's name.
  static const std::regex kShort(
      R"(\s*(?!regressions/)(?:([\w./-]*)#)?(\d+)\s*)");
  static const std::regex kLink(
      R"(\s*(?:https?://)?(?:www\.)?github\.com/([\w.-]+/[\w.-]+))"
      R"(/(?:issues|pull)/(\d+)(?:[/?#]\S*)?\s*)");
  if (text.size() > kLongestLink) {
    return std::nullopt;
  }
  const auto lower = lower_case(text);
  std::smatch parts;
  if (!std::regex_match(lower, parts, kLink) &&
      !std::regex_match(lower, parts, kShort)) {
    return std::nullopt;
  }
  return Thread{
      parts[1] == "pytorch" ? "pytorch/pytorch" : parts.str(1), parts[2]};
}

std::string link_of(const Issue& issue) {
  auto thread = parse_thread(issue["name"]).value();
  // GitHub forwards this to a pull request of the same number.
  return fmt::format(
      "https://github.com/{}/issues/{}", thread.repository, thread.number);
}

Issue find_issue(const nlohmann::json& catalogue, const Thread& thread) {
  // An entry's own name comes before another's mention of it.
  for (const char* key : {"name", "also"}) {
    for (const auto& entry : catalogue) {
      // nlohmann iterates over a string as over a list of that one string.
      for (const auto& name : entry.at(key)) {
        if (names(name, thread)) {
          return {.fields = entry};
        }
      }
    }
  }
  throw SetupError(
      fmt::format(
          "the catalogue has no issue {}#{}; `mpsgate list issues` names them",
          thread.repository, thread.number));
}

} // namespace mpsgate::core
