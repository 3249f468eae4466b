#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/runner/supervisor/shrinker.h"
#include "reports/config/known.h"
#include "reports/report.h"
#include "reports/runs/run_folder.h"

namespace mpsgate::runner {

// Picks from a run's failures the few that stand for the rest, and shrinks
// them. A broken op can fail ten thousand cases.
class FindingsToShrink {
 public:
  FindingsToShrink(const ReportOptions& report, const Runner& runner);

  bool is_known(CaseResult failure);

  // Known failures, flakes and hangs are left alone.
  void note(const CaseResult& failure);

  // The largest findings first, until the time is used up.
  void shrink(Setup setup, Seconds budget, RunWriter& writer) const;

 private:
  // The failures of one cause in one op.
  struct Group {
    std::size_t count = 0;
    std::map<std::string, CaseResult> plainest_by_dtype;
  };

  std::vector<const CaseResult*> chosen() const;

  std::vector<KnownFailure> known_;
  Expectations expectations_;
  std::map<std::pair<std::string, std::string>, Group> groups_;
};

} // namespace mpsgate::runner
