#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mpsgate::reports {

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
