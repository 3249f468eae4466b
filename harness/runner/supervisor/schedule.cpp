#include "harness/runner/supervisor/schedule.h"

#include <future>
#include <mutex>

#include "harness/core/shard.h"
#include "harness/runner/supervisor/interrupt.h"
#include "harness/runner/supervisor/lane.h"
#include "harness/runner/supervisor/progress.h"

namespace mpsgate::runner {
namespace {

constexpr std::chrono::milliseconds kRefresh{200};

// An error in one thread, such as a full disk, stops the others too.
template <class Work>
void stop_all_on_error(const Work& work) {
  try {
    work();
  } catch (const Interrupted&) {
    return;
  } catch (...) {
    interrupt();
    throw;
  }
}

} // namespace

void run_schedule(const Schedule& schedule, Pool& pool, RunWriter& writer) {
  Backlog backlog(schedule.groups, schedule.jobs);
  std::mutex mutex;
  Confirmer confirmer(pool, schedule.confirmations, [&](const auto& failure) {
    std::scoped_lock lock(mutex);
    return schedule.is_known(failure);
  });
  Headway headway;
  auto record = [&](CaseResult&& result) {
    std::scoped_lock lock(mutex);
    writer.add(result);
    ++headway.cases;
    if (row_of(result.outcome.verdict).fails_gate) {
      ++headway.failed;
      schedule.on_failure(result);
    }
  };
  for (CaseResult skip : schedule.left_out) {
    if (in_shard(skip.id, schedule.shard) &&
        !schedule.finished.contains(skip.id)) {
      record(std::move(skip));
    }
  }
  const Crew crew{pool,           backlog,           confirmer,
                  schedule.shard, schedule.finished, record};

  Progress progress;
  std::vector<std::future<void>> lanes;
  stop_all_on_error([&] {
    for (int job = 0; job < schedule.jobs; ++job) {
      lanes.push_back(std::async(std::launch::async, [&] {
        stop_all_on_error([&] { Lane(crew).run(); });
      }));
    }
    for (auto& lane : lanes) {
      while (lane.wait_for(kRefresh) != std::future_status::ready) {
        std::scoped_lock lock(mutex);
        writer.flush();
        headway.expected = backlog.estimated_cases();
        progress.show(headway);
      }
      lane.get();
    }
  });
}

} // namespace mpsgate::runner
