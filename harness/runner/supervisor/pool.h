#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "harness/runner/supervisor/worker.h"

namespace mpsgate::runner {

// Hands out fresh workers. Loading libtorch takes about half a second, so some
// are started before they are needed. Thread-safe.
class Pool {
 public:
  explicit Pool(Setup setup) : setup_(std::move(setup)) {}

  // Starts workers until `count` native ones are waiting.
  void warm_up(std::size_t count);
  // From now on, each native worker that is taken is replaced at once.
  void keep_spare();

  // A waiting worker, for questions before any case runs. It stays in the pool,
  // and may still be starting. Not while other threads take workers.
  Worker& idle(Host host = Host::kNative);
  // Gives up one whose device has passed its probe. Throws SetupError if
  // several in a row do not get that far.
  std::unique_ptr<Worker> take_ready(Host host);

  const Setup& setup() const {
    return setup_;
  }

 private:
  using Workers = std::deque<std::unique_ptr<Worker>>;

  Workers::iterator find_or_start(Host host);
  std::unique_ptr<Worker> take(Host host);

  const Setup setup_;
  std::mutex mutex_;
  Workers waiting_;
  bool keeps_spare_ = false;
};

// Runs cases by id in a worker of its own, which is replaced when a case kills
// it. The pool's Setup chooses the device, the libraries and the faults:
//   Pool pool({.device = "sim", .faults = {"clone-shares"}});
//   CaseResult result = Isolated(pool).run({.id = id});
class Isolated {
 public:
  explicit Isolated(Pool& pool, Host host = Host::kNative)
      : pool_(pool), host_(host) {}

  // A crash or hang is a result. Throws SetupError for an id that is unknown or
  // damaged and for a device that does not work, and Interrupted.
  CaseResult run(const Source& source);

  // The current worker, for other requests; a fresh one if there is none.
  Worker& worker();
  // Makes the next case the first of a fresh worker.
  void discard_worker() {
    worker_.reset();
  }

 private:
  Pool& pool_;
  Host host_;
  std::unique_ptr<Worker> worker_;
};

} // namespace mpsgate::runner
