#include "harness/core/issue.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "harness/core/setup.h"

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
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) {
    return std::tolower(letter);
  });
  std::smatch parts;
  if (!std::regex_match(lower, parts, kLink) &&
      !std::regex_match(lower, parts, kShort)) {
    return std::nullopt;
  }
  return Thread{
      parts[1] == "pytorch" ? "pytorch/pytorch" : parts.str(1), parts[2]};
}

std::string link_of(const Issue& issue) {
  auto thread = parse_thread(issue.name).value();
  // GitHub forwards this to a pull request of the same number.
  return fmt::format(
      "https://github.com/{}/issues/{}", thread.repository, thread.number);
}

const Issue& find_issue(
    const std::vector<Issue>& issues,
    const Thread& thread) {
  auto is_it = [&](const std::string& name) { return names(name, thread); };
  auto found = std::ranges::find_if(issues, is_it, &Issue::name);
  if (found == issues.end()) {
    found = std::ranges::find_if(issues, [&](const Issue& issue) {
      return std::ranges::any_of(issue.also, is_it);
    });
  }
  if (found == issues.end()) {
    throw SetupError(
        fmt::format(
            "the catalogue has no issue {}#{}; `mpsgate list issues` names "
            "them",
            thread.repository, thread.number));
  }
  return *found;
}

} // namespace mpsgate::core
