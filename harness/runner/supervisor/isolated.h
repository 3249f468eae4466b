#pragma once

#include <memory>
#include <string>

#include "harness/runner/supervisor/pool.h"

namespace mpsgate::runner {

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
