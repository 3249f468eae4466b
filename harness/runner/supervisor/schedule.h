#pragma once

#include <functional>
#include <vector>

#include "harness/runner/supervisor/backlog.h"
#include "harness/runner/supervisor/pool.h"
#include "reports/runs/run_folder.h"

namespace mpsgate::runner {

struct Schedule {
  std::vector<Group> groups;
  std::vector<CaseResult> left_out; // recorded as they are
  Shard shard;
  FinishedCases finished; // left out, when a run is resumed
  int jobs = 1;
  int confirmations = 2; // per op and cause
  // Both see results that fail the gate, one call at a time. A known failure is
  // not confirmed.
  std::function<bool(const CaseResult&)> is_known;
  std::function<void(const CaseResult&)> on_failure;
};

// Runs each case of the schedule once and adds its result to `writer`. Returns
// early once interrupted() is true.
void run_schedule(const Schedule& schedule, Pool& pool, RunWriter& writer);

} // namespace mpsgate::runner
