#pragma once

#include <set>
#include <string>

#include "harness/runner/supervisor/pool.h"

namespace mpsgate::runner {

// Whether the id spells out a call, and so can be shrunk and scripted.
bool is_call_id(std::string_view id);

struct Reduced {
  std::string id;
  Outcome outcome; // of `id`
  std::string needs;
  bool cut_short = false; // by the time limit
};

// Shrinks cases by id. One worker proposes candidates and others run them, so a
// candidate may crash or hang. Throws as Isolated does, and is of no use then.
class Shrinker {
 public:
  explicit Shrinker(const Setup& setup);

  // Gives the case itself if it does not fail, or if nothing smaller fails
  // again in another worker.
  Reduced reduce(const std::string& id, Seconds limit);

  Written scripts(const Reduced& reduced);

  // The runner, and whether its device works.
  Opened probe() {
    return valid_.pool.idle().opened();
  }

 private:
  struct Bench {
    explicit Bench(Setup setup) : pool(std::move(setup)) {}

    Pool pool;
    Isolated tester{pool};
    // Confirms shrunk cases. It runs each op once, so that what an earlier
    // candidate left in a cache cannot fake a failure.
    Isolated witness{pool};
    std::set<std::string> witnessed;
  };

  Reduced search(const Reduced& start, Bench& bench, bool in_fresh_workers);
  static Outcome confirm(const std::string& id, Bench& bench);

  Bench valid_; // skips the calls that the CPU refuses, which would pass
  Bench invalid_; // for a failure on such a call
  Pool deviceless_;
  Isolated proposer_{deviceless_};
  std::chrono::time_point<Clock, Seconds> end_;
};

} // namespace mpsgate::runner
