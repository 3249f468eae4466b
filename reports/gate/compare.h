#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/gate/tally.h"

namespace mpsgate::reports {

// Cases of one cause that fail on some runners and pass on others.
struct Disagreement {
  std::string suite;
  std::string op;
  std::string cause;
  // As Tally::runners; none where the cases did not run.
  std::vector<std::optional<Verdict>> verdicts;

  auto operator<=>(const Disagreement&) const = default;
};

// The largest first.
using Disagreements = std::vector<std::pair<Disagreement, CaseCount>>;

Disagreements find_disagreements(const Tally& tally);

// Cases of one cause whose verdict differs from an earlier run's.
struct Change {
  enum class Way : std::uint8_t {
    kNewlyFailing,
    kNewlyUnverified,
    kNewlyFixed
  };

  Way way = Way::kNewlyFailing;
  std::string runner;
  std::string suite;
  std::string op;
  std::string cause;
  bool fails_gate = false; // they passed, and this run had to verify them too

  auto operator<=>(const Change&) const = default;
  std::string_view label() const;
};

using Changes = std::map<Change, CaseCount>;

// Runners are paired by name, unless each side has just one. A known failure
// counts as a failure on both sides.
Changes find_changes(const Tally& now, const Tally& earlier);

} // namespace mpsgate::reports
