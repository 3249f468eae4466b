#include "harness/runner/supervisor/pool.h"

#include <algorithm>

namespace mpsgate::runner {
namespace {

constexpr int kStartAttempts = 5;

} // namespace

void Pool::warm_up(std::size_t count) {
  std::scoped_lock lock(mutex_);
  auto is_native = [](const auto& worker) {
    return worker->host() == Host::kNative;
  };
  while (std::cmp_less(std::ranges::count_if(waiting_, is_native), count)) {
    waiting_.push_back(std::make_unique<Worker>(setup_, Host::kNative));
  }
}

void Pool::keep_spare() {
  std::scoped_lock lock(mutex_);
  keeps_spare_ = true;
}

std::unique_ptr<Worker> Pool::take(Host host) {
  std::unique_lock lock(mutex_);
  std::unique_ptr<Worker> worker;
  auto found = std::ranges::find(waiting_, host, &Worker::host);
  if (found == waiting_.end()) {
    worker = std::make_unique<Worker>(setup_, host);
  } else {
    worker = std::move(*found);
    waiting_.erase(found);
  }
  if (keeps_spare_ && host == Host::kNative) {
    lock.unlock();
    warm_up(1);
  }
  return worker;
}

std::unique_ptr<Worker> Pool::take_ready(Host host) {
  std::string problem;
  for (int attempt = 0; attempt < kStartAttempts; ++attempt) {
    auto worker = take(host);
    try {
      problem = worker->opened().unavailable;
      if (problem.empty()) {
        return worker;
      }
    } catch (const WorkerDied& error) {
      problem = error.what();
    }
  }
  throw SetupError("cannot start a worker on this device: " + problem);
}

void Pool::give_back(std::unique_ptr<Worker> worker) {
  std::scoped_lock lock(mutex_);
  waiting_.push_front(std::move(worker));
}

} // namespace mpsgate::runner
