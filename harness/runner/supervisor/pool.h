#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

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

  // It may still be starting.
  std::unique_ptr<Worker> take(Host host);
  // One whose device has passed its probe. Throws SetupError if several in a
  // row do not get that far.
  std::unique_ptr<Worker> take_ready(Host host);
  // For a worker that has run no case.
  void give_back(std::unique_ptr<Worker> worker);

  const Setup& setup() const {
    return setup_;
  }

 private:
  const Setup setup_;
  std::mutex mutex_;
  std::deque<std::unique_ptr<Worker>> waiting_;
  bool keeps_spare_ = false;
};

} // namespace mpsgate::runner
