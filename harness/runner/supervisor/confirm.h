#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "harness/runner/supervisor/pool.h"

namespace mpsgate::runner {

// The cases that one worker has run, in order, at four bytes each.
class CaseLog {
 public:
  struct Stretch {
    const Source* source;
    std::vector<std::uint32_t> indices;
  };

  // `source` must outlive this.
  void add(const Source& source, std::uint32_t index);
  std::vector<Stretch> slice(std::size_t begin, std::size_t end) const;
  std::size_t size() const {
    return size_;
  }

 private:
  std::vector<Stretch> stretches_;
  std::size_t size_ = 0;
};

// A failure that has been seen once.
struct Suspect {
  CaseResult result;
  std::size_t position = 0; // in its worker's history
};

// Reruns failures in fresh workers. That takes half a second each and a broken
// op can fail thousands of cases, so only the first few new ones of each op and
// cause are rerun. Thread-safe.
class Confirmer {
 public:
  using IsKnown = std::function<bool(const CaseResult&)>;

  Confirmer(Pool& pool, int per_cause, IsKnown is_known)
      : pool_(pool), per_cause_(per_cause), is_known_(std::move(is_known)) {}

  // Whether to confirm this result, which then counts against the allowance.
  bool wants(const CaseResult& result);

  // The first outcome if the case fails alone too. If it does not, a FAIL that
  // names the earlier case that it depends on, or else FLAKY.
  Outcome confirm(const Suspect& suspect, const CaseLog& history, Host host);

 private:
  bool may_search();

  Pool& pool_;
  int per_cause_;
  IsKnown is_known_;
  std::mutex mutex_;
  std::map<std::string, int> confirmed_;
  int confirmations_ = 0;
  int searches_ = 0;
};

} // namespace mpsgate::runner
