#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "harness/core/messages.h"
#include "harness/runner/supervisor/launch.h"

namespace mpsgate::runner {

struct Group {
  Source source;
  Host host = Host::kNative;
};

// Shares groups out among the --jobs. Each job takes a group of its own while
// any is left, and then helps with the largest that is still open. Thread-safe.
class Backlog {
 public:
  Backlog(std::vector<Group> groups, int jobs);

  struct Turn {
    std::size_t group;
    bool first; // this job lists the group, and must then call `open`
  };

  // Nothing once no work is left for a job that has a worker of that host.
  std::optional<Turn> next_turn(Host host);
  // `indices` are the cases to run; `digest` identifies the listing.
  void open(
      std::size_t group,
      std::vector<std::uint32_t> indices,
      std::uint64_t digest);
  // The next few cases; none when all are taken.
  std::vector<std::uint32_t> claim(std::size_t group);
  // Drops the cases that are left. True only the first time.
  bool abandon(std::size_t group);

  const Group& group(std::size_t group) const {
    return groups_[group];
  }
  std::uint64_t digest(std::size_t group);

  // How many cases the run has. Exact once every group is listed.
  double estimated_cases();

 private:
  struct Queue {
    std::vector<std::uint32_t> indices;
    std::size_t claimed = 0;
    std::uint64_t digest = 0;
    bool abandoned = false;
  };

  struct SuiteSize {
    std::size_t groups = 0;
    std::size_t open_groups = 0;
    std::size_t open_cases = 0;
  };

  const std::vector<Group> groups_;
  const std::size_t jobs_;
  std::mutex mutex_;
  std::condition_variable opened_;
  std::vector<Queue> queues_;
  std::size_t taken_groups_ = 0;
  std::size_t open_groups_ = 0;
  std::map<std::string, SuiteSize> sizes_;
};

} // namespace mpsgate::runner
