#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "harness/core/verdict.h"
#include "reports/findings.h"
#include "reports/merge.h"
#include "reports/verdict_index.h"

namespace mpsgate::reports {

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
  std::map<std::string, SkipReason> skips;
  std::unordered_map<std::string, TestTally> tests;
  std::string not_whole; // why an own suite showed not all its tests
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

// Findings point into a runner's runs, so a growing list must move it.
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
  std::vector<Finding> findings;
  std::vector<FixedKnown> fixed;
  std::vector<std::string> problems; // those of the merge, and cut-off files
};

// Reads every case once, applying the known failures, which must outlive the
// result.
Tally tally_cases(Merged merged, const std::vector<KnownFailure>& known);

// Reads a runner's cases again, with their verdicts as recorded.
void for_each_case(
    const RunnerRuns& runner,
    const std::function<void(CaseResult&)>& visit);

} // namespace mpsgate::reports
