#include "harness/runner/supervisor/pool.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace mpsgate::runner {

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

Pool::Workers::iterator Pool::find_or_start(Host host) {
  std::erase_if(waiting_, [](const auto& worker) { return !worker->usable(); });
  auto found = std::ranges::find(waiting_, host, &Worker::host);
  return found != waiting_.end()
      ? found
      : waiting_.insert(found, std::make_unique<Worker>(setup_, host));
}

Worker& Pool::idle(Host host) {
  std::scoped_lock lock(mutex_);
  return **find_or_start(host);
}

std::unique_ptr<Worker> Pool::take(Host host) {
  std::unique_lock lock(mutex_);
  auto found = find_or_start(host);
  auto worker = std::move(*found);
  waiting_.erase(found);
  if (keeps_spare_ && host == Host::kNative) {
    lock.unlock();
    warm_up(1);
  }
  return worker;
}

std::unique_ptr<Worker> Pool::take_ready(Host host) {
  constexpr int kStartAttempts = 5;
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

CaseResult Isolated::run(const Source& source) {
  constexpr std::array<std::uint32_t, 1> kOnlyCase{0};
  for (int attempt = 1;; ++attempt) {
    try {
      auto& chosen = worker();
      if (chosen.list(source).ids.empty()) {
        throw SetupError(fmt::format("no case has the id '{}'", source.id));
      }
      CaseResult result;
      chosen.run(kOnlyCase, [&](std::uint32_t, CaseResult&& given) {
        result = std::move(given);
      });
      return result;
    } catch (const WorkerDied&) {
      // The case before may have left it dying.
      if (attempt == 3) {
        throw;
      }
    }
  }
}

Worker& Isolated::worker() {
  if (worker_ && !worker_->usable()) {
    pool_.keep_spare();
    worker_.reset();
  }
  if (!worker_) {
    worker_ = pool_.take_ready(host_);
  }
  return *worker_;
}

} // namespace mpsgate::runner
