#include "reports/config/patterns.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <stdexcept>

#include "harness/core/text.h"

namespace mpsgate::reports {

Wildcard::Wildcard(std::string text) : text_(std::move(text)), pieces_(1) {
  for (std::size_t i = 0; i < text_.size(); ++i) {
    if (text_.compare(i, 2, "\\*") == 0) {
      pieces_.back() += text_[++i];
    } else if (text_[i] == '*') {
      pieces_.emplace_back();
    } else {
      pieces_.back() += text_[i];
    }
  }
}

std::string Wildcard::escape(std::string literal) {
  return replaced(std::move(literal), "*", "\\*");
}

bool Wildcard::matches(std::string_view candidate) const {
  if (pieces_.size() == 1) {
    return candidate == pieces_.front();
  }
  if (!candidate.starts_with(pieces_.front())) {
    return false;
  }
  candidate.remove_prefix(pieces_.front().size());
  for (std::size_t i = 1; i + 1 < pieces_.size(); ++i) {
    const auto at = candidate.find(pieces_[i]);
    if (at == std::string_view::npos) {
      return false;
    }
    candidate.remove_prefix(at + pieces_[i].size());
  }
  return candidate.ends_with(pieces_.back());
}

std::optional<std::string_view> Wildcard::literal() const {
  if (pieces_.size() > 1) {
    return std::nullopt;
  }
  return pieces_.front();
}

bool any_matches(const Wildcards& patterns, std::string_view candidate) {
  return std::ranges::any_of(patterns, [&](const Wildcard& pattern) {
    return pattern.matches(candidate);
  });
}

bool allows(const Wildcards& patterns, std::string_view candidate) {
  return patterns.empty() || any_matches(patterns, candidate);
}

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
