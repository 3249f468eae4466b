#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "harness/core/verdict.h"
#include "reports/gate/finding_groups.h"
#include "reports/runs/merge.h"

namespace mpsgate::reports {

// The verdict of each case of one runner, by the stable_hash of its id. The
// verdict takes the place of the hash's lowest bits, so a case costs 8 bytes.
class VerdictIndex {
 public:
  void add(std::uint64_t hash, Verdict verdict) {
    entries_.push_back(
        (hash & ~kVerdictBits) | static_cast<std::uint64_t>(verdict));
  }

  // Call once, before find(). Gives the number of cases that were added again.
  std::uint64_t seal() {
    std::ranges::sort(entries_);
    const auto repeats = std::ranges::unique(entries_, {}, key_of);
    const auto count = repeats.size();
    entries_.erase(repeats.begin(), repeats.end());
    entries_.shrink_to_fit();
    return count;
  }

  std::optional<Verdict> find(std::uint64_t hash) const {
    const auto found = std::ranges::lower_bound(entries_, key_of(hash));
    if (found == entries_.end() || key_of(*found) != key_of(hash)) {
      return std::nullopt;
    }
    return static_cast<Verdict>(*found & kVerdictBits);
  }

 private:
  static constexpr std::uint64_t kVerdictBits = 7;
  static_assert(kVerdicts.size() <= kVerdictBits + 1);

  static std::uint64_t key_of(std::uint64_t entry) {
    return entry & ~kVerdictBits;
  }

  std::vector<std::uint64_t> entries_;
};

struct SkipReason {
  std::uint64_t cases = 0;
  std::set<std::string> ops;
};

// What JUnit shows as one test: the cases of an op, or a case without one.
struct TestTally {
  Counts counts;
  // Of its first failure, or else of its first case that did not pass.
  std::string id;
  Outcome outcome;
};

struct SuiteTally {
  Counts counts;
  std::map<std::string, std::uint64_t> failures; // by cause, known ones aside
  std::map<std::string, SkipReason> skips;
  std::unordered_map<std::string, TestTally> tests;
  std::string incomplete; // why a suite of the user's lacks some tests
};

// All that the reports need of one runner's cases. Ids are not kept.
struct RunnerTally : RunnerRuns {
  Counts counts;
  std::map<std::string, SuiteTally> suites;
  std::unordered_map<std::string, std::map<std::string, Counts>>
      by_op_and_dtype;
  std::map<std::string, std::string> observations; // by case id
  VerdictIndex verdicts;
};

// Examples point into a runner's runs, so a vector that grows must not copy it.
static_assert(std::is_nothrow_move_constructible_v<RunnerTally>);

// A known failure whose cases passed.
struct FixedKnown {
  const KnownFailure* entry = nullptr;
  std::string runner;
  std::uint64_t passed = 0;
  std::uint64_t still_failing = 0;
};

struct Tally {
  std::vector<RunnerTally> runners;
  Counts counts;
  std::vector<FindingGroup> findings;
  std::vector<FixedKnown> fixed;
  std::vector<std::string> problems; // those of the merge, and cut-off files

  const RunnerTally* find(const std::string& name) const {
    const auto found = std::ranges::find(runners, name, &RunnerTally::name);
    return found == runners.end() ? nullptr : &*found;
  }
};

// Reads every case once, applying the known failures, which must outlive the
// result.
Tally tally_cases(Merged merged, const std::vector<KnownFailure>& known);

} // namespace mpsgate::reports
