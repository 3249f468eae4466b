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

} // namespace mpsgate::reports
