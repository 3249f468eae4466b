#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/tally.h"

namespace mpsgate::reports {

// Cases of one cause that fail on some runners and pass on others.
struct Disagreement {
  std::string suite;
  std::string op;
  std::string cause;
  std::vector<std::optional<Verdict>>
      verdicts; // as Tally::runners; none if not run
  std::uint64_t cases = 0;
  std::string example;
};

std::vector<Disagreement> find_disagreements(const Tally& tally);

// Cases of one cause whose verdict differs from an earlier run's.
struct Change {
  enum class Kind : std::uint8_t {
    kNewlyFailing,
    kNewlyUnverified,
    kNewlyFixed
  };

  Kind kind = Kind::kNewlyFailing;
  std::string runner;
  std::string suite;
  std::string op;
  std::string cause;
  std::uint64_t cases = 0;
  std::string example;
  bool fails_gate = false; // they passed, and this run had to verify them too
};

std::string_view label_of(Change::Kind kind);

// Runners are paired by name, unless each side has just one. A known failure
// counts as a failure on both sides.
std::vector<Change> find_changes(const Tally& now, const Tally& earlier);

} // namespace mpsgate::reports
