#include "reports/version_range.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <stdexcept>

namespace mpsgate::reports {
namespace {

// Takes "2.13.0" off the front of `text`.
std::vector<int> take_numbers(std::string_view& text) {
  std::vector<int> numbers;
  for (auto rest = text; !rest.starts_with('-'); rest = text.substr(1)) {
    int number = 0;
    const auto [end, error] =
        std::from_chars(rest.data(), rest.data() + rest.size(), number);
    if (error != std::errc()) {
      break;
    }
    numbers.push_back(number);
    text = rest.substr(end - rest.data());
    if (!text.starts_with('.')) {
      break;
    }
  }
  return numbers;
}

} // namespace

VersionRange::VersionRange(std::string_view text) {
  const std::set<std::string_view> relations{"",   "==", "!=", "<",
                                             "<=", ">",  ">="};
  std::string packed(text);
  std::erase(packed, ' ');
  packed += ',';
  for (std::string_view rest = packed; !rest.empty(); rest.remove_prefix(1)) {
    const auto relation = rest.substr(0, rest.find_first_not_of("<>=!"));
    rest.remove_prefix(relation.size());
    auto numbers = take_numbers(rest);
    if (rest.starts_with(".*")) {
      rest.remove_prefix(2);
    }
    if (!relations.contains(relation) || numbers.empty() ||
        !rest.starts_with(',')) {
      throw std::invalid_argument(
          fmt::format(
              R"('{}' is not a range of versions, such as ">=2.13,<2.14")",
              text));
    }
    clauses_.push_back({std::string(relation), std::move(numbers)});
  }
}

std::string VersionRange::minor_release(std::string_view version) {
  const auto numbers = take_numbers(version);
  if (numbers.size() < 2) {
    return {};
  }
  return fmt::format(
      ">={0}.{1},<{0}.{2}", numbers[0], numbers[1], numbers[1] + 1L);
}

bool VersionRange::contains(std::string_view version) const {
  const auto numbers = take_numbers(version);
  return std::ranges::all_of(clauses_, [&](const Clause& clause) {
    if (numbers.empty()) {
      return false;
    }
    auto own = numbers;
    own.resize(clause.numbers.size());
    const auto& relation = clause.relation;
    if (own == clause.numbers) {
      return relation != "<" && relation != ">" && relation != "!=";
    }
    return relation == "!=" ||
        relation.starts_with(own < clause.numbers ? '<' : '>');
  });
}

} // namespace mpsgate::reports
