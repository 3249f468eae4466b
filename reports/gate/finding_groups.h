#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "reports/config/known.h"
#include "reports/runs/manifest.h"

namespace mpsgate::reports {

struct Example {
  CaseResult result;
  const Manifest* run = nullptr;
};

// The failing cases of one cause.
struct FindingGroup {
  std::string suite;
  Verdict verdict = Verdict::kFail;
  std::string cause;
  const KnownFailure* known = nullptr;
  std::uint64_t cases = 0;
  std::set<std::string> ops;
  std::set<std::string> dtypes;
  std::map<std::string, std::uint64_t> cases_by_runner;
  std::vector<Example> examples; // a few, the most telling first
};

// The command that runs this case again, or nothing if its run gave none.
std::string rerun_command(const FindingGroup& finding, const Example& example);

// Groups failures by suite, verdict, cause and op. Ops whose shrunk cases need
// the same thing are one group, and so is all that one known entry excuses.
class FailureGrouper {
 public:
  void add(
      const CaseResult& failure,
      const Manifest& run,
      const KnownFailure* known);

  // New failures before known ones; within each, the largest first.
  std::vector<FindingGroup> take();

 private:
  // Suite, verdict, cause, op, the known entry's place.
  using Key =
      std::tuple<std::string, Verdict, std::string, std::string, std::string>;
  std::map<Key, FindingGroup, std::less<>> groups_;
};

} // namespace mpsgate::reports
