#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mpsgate::reports {

// Matches a whole string. `*` stands for any text and `\*` for a star. Nothing
// else is special, because case ids are full of brackets and braces.
class Wildcard {
 public:
  explicit Wildcard(std::string text);

  // The pattern that matches `literal` alone.
  static std::string escape(std::string literal);

  bool matches(std::string_view candidate) const;
  // The only string that it matches, if it has no wildcard.
  std::optional<std::string_view> literal() const;
  const std::string& text() const {
    return text_;
  }

 private:
  std::string text_;
  std::vector<std::string> pieces_; // between the wildcards
};

using Wildcards = std::vector<Wildcard>;

bool any_matches(const Wildcards& patterns, std::string_view candidate);

// Like any_matches, but an empty list sets no condition.
bool allows(const Wildcards& patterns, std::string_view candidate);

// Clauses that must all hold, such as ">=2.13,<2.14". A version is compared on
// as many numbers as the clause gives, so "2.13" and "<=2.13" cover 2.13.1, and
// what follows its numbers (".dev20260901", "+cpu") does not count.
class VersionRange {
 public:
  // Covers every version.
  VersionRange() = default;
  // Throws std::invalid_argument.
  explicit VersionRange(std::string_view text);

  // The range of `version`'s minor release: ">=2.13,<2.14". Empty if it has
  // none.
  static std::string minor_release(std::string_view version);

  bool contains(std::string_view version) const;

 private:
  struct Clause {
    std::string relation;
    std::vector<int> numbers;
  };
  std::vector<Clause> clauses_;
};

} // namespace mpsgate::reports
