#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "harness/core/messages.h"
#include "harness/runner/supervisor/process.h"

namespace mpsgate::runner {

// A worker died outside a case: while it started, or while it listed cases.
struct WorkerDied : std::runtime_error {
  WorkerDied(std::string_view doing, Death how);
  Death death;
};

// The cause of the SKIP that a crash or hang of the CPU reference gives.
inline constexpr std::string_view kReferenceCrashed =
    "the CPU reference crashed";

// What went wrong while a worker was busy with a batch. It belongs to one of
// the next `cases` cases, none of which has a result yet.
struct BatchFailure {
  Outcome outcome;
  std::size_t cases = 0;
};

// A worker as the supervisor sees it. Every call but the constructor waits for
// the answer, and can throw SetupError (the worker refused), WorkerDied and
// Interrupted. For one thread at a time.
class Worker {
 public:
  using OnResult = std::function<void(std::uint32_t index, CaseResult&&)>;

  Worker(const Setup& setup, Host host);

  const std::vector<SuiteFacts>& suites();
  const Opened& opened();

  std::vector<std::string> ask(
      Question question,
      const std::string& suite = {});
  // In place of those that are on; cheaper than a new worker.
  void switch_faults(std::vector<std::string> faults);
  const Listing& list(const Source& source);
  // Takes a ShrinkCase, and then an Answered for each candidate.
  ShrinkStep shrink(const Request& request);
  Written scripts(const WriteScripts& request);

  // Runs cases of the last listing, in order, and gives how many got a result.
  // A crash or hang is the result of its case, and leaves the worker unusable.
  std::size_t run(
      std::span<const std::uint32_t> indices,
      const OnResult& on_result,
      bool in_batches = false);
  // Why the last run in batches stopped early, if a batch went wrong.
  std::optional<BatchFailure> take_batch_failure() {
    return std::exchange(batch_failure_, std::nullopt);
  }

  // False once it has died, has seen a GPU fault or has grown too large.
  bool usable() const {
    return usable_;
  }
  Host host() const {
    return host_;
  }

 private:
  template <class Expected>
  Expected await(std::string_view doing, Seconds limit);
  template <class Expected>
  Expected
  exchange(const Request& request, std::string_view doing, Seconds limit);
  Seconds start_limit() const;
  Outcome with_gpu_faults(Outcome outcome, bool has_printed);

  Process process_;
  Host host_;
  Seconds case_limit_;
  bool usable_ = true;
  std::optional<Loaded> loaded_;
  std::optional<Opened> opened_;
  std::optional<Source> listed_;
  Listing listing_;
  std::optional<BatchFailure> batch_failure_;
};

} // namespace mpsgate::runner
