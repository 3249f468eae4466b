#include "harness/runner/supervisor/backlog.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "harness/runner/supervisor/interrupt.h"

namespace mpsgate::runner {
namespace {

// Enough that a round trip costs little per case, and few enough that jobs end
// together and that a worker's memory is looked at often.
constexpr std::size_t kLargestClaim = 1024;
constexpr std::size_t kClaimsPerJob = 4;

} // namespace

Backlog::Backlog(std::vector<Group> groups, int jobs)
    : groups_(std::move(groups)), jobs_(jobs), queues_(groups_.size()) {
  for (const auto& group : groups_) {
    ++sizes_[group.source.suite].groups;
  }
}

std::optional<Backlog::Turn> Backlog::next_turn(Host host) {
  std::unique_lock lock(mutex_);
  if (taken_groups_ < groups_.size()) {
    return Turn{taken_groups_++, true};
  }
  while (!interrupted()) {
    std::optional<Turn> largest;
    std::size_t most = 0;
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      auto left = queues_[group].indices.size() - queues_[group].claimed;
      if (left > most && groups_[group].host == host) {
        largest = Turn{group, false};
        most = left;
      }
    }
    if (largest || open_groups_ == groups_.size()) {
      return largest;
    }
    opened_.wait_for(lock, std::chrono::milliseconds(50));
  }
  return std::nullopt;
}

void Backlog::open(
    std::size_t group,
    std::vector<std::uint32_t> indices,
    std::uint64_t digest) {
  std::scoped_lock lock(mutex_);
  ++open_groups_;
  auto& suite = sizes_[groups_[group].source.suite];
  ++suite.open_groups;
  suite.open_cases += indices.size();
  queues_[group] = {.indices = std::move(indices), .digest = digest};
  opened_.notify_all();
}

std::vector<std::uint32_t> Backlog::claim(std::size_t group) {
  std::scoped_lock lock(mutex_);
  auto& queue = queues_[group];
  auto left = queue.indices.size() - queue.claimed;
  // Small claims matter only once other jobs may come to help.
  auto share = taken_groups_ < groups_.size() ? queue.indices.size() / 2
                                              : left / (kClaimsPerJob * jobs_);
  auto size = std::min(left, std::clamp<std::size_t>(share, 1, kLargestClaim));
  auto begin = queue.indices.begin() + queue.claimed;
  std::vector<std::uint32_t> claimed(begin, begin + size);
  queue.claimed += size;
  if (size == left) {
    queue = {.digest = queue.digest, .abandoned = queue.abandoned};
  }
  return claimed;
}

bool Backlog::abandon(std::size_t group) {
  std::scoped_lock lock(mutex_);
  auto& queue = queues_[group];
  queue.claimed = queue.indices.size();
  return !std::exchange(queue.abandoned, true);
}

std::uint64_t Backlog::digest(std::size_t group) {
  std::scoped_lock lock(mutex_);
  return queues_[group].digest;
}

double Backlog::estimated_cases() {
  std::scoped_lock lock(mutex_);
  // One suite's groups may be a thousand times as large as another's.
  double cases = 0;
  for (const auto& [name, suite] : sizes_) {
    cases += static_cast<double>(suite.groups) *
        (suite.open_groups == 0 ? 1
                                : static_cast<double>(suite.open_cases) /
                 static_cast<double>(suite.open_groups));
  }
  return open_groups_ == 0 ? 0 : cases;
}

} // namespace mpsgate::runner
