#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "harness/runner/supervisor/backlog.h"
#include "harness/runner/supervisor/confirm.h"
#include "harness/runner/supervisor/pool.h"
#include "reports/run_folder.h"

namespace mpsgate::runner {

// What the lanes of one run share.
struct Crew {
  Pool& pool;
  Backlog& backlog;
  Confirmer& confirmer;
  Shard shard;
  const FinishedCases& finished; // before the run was resumed
  std::function<void(CaseResult&&)> record; // thread-safe
};

// Keeps one worker busy until the backlog is empty, and replaces it as needed.
// Each case that it takes is recorded exactly once.
class Lane {
 public:
  explicit Lane(const Crew& crew) : crew_(crew) {}

  void run();

 private:
  void take_turn(Backlog::Turn turn);
  void open(std::size_t group);
  // Gives the cases whose work the GPU discarded, if `may_retry`.
  std::vector<std::uint32_t> run_batch(
      std::size_t group,
      std::span<const std::uint32_t> batch,
      bool may_retry);
  void record_unsettled();
  const Listing& list(std::size_t group);
  void note(const Source& source, std::uint32_t index, CaseResult&& result);
  void confirm_suspects();
  void record_broken(std::size_t group, Outcome outcome);

  const Crew& crew_;
  std::unique_ptr<Worker> worker_;
  std::optional<std::size_t> listed_; // the group that the worker has listed
  CaseLog history_;
  std::vector<Suspect> suspects_;
  // What went wrong in a batch, while its cases are run singly to pin it down.
  std::optional<Trouble> trouble_;
  CaseResult last_of_trouble_;
  std::map<const Source*, Seconds> lost_to_hangs_;
};

} // namespace mpsgate::runner
