#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "harness/core/verdict.h"

namespace mpsgate::reports {

// The verdict of each case of one runner, by the stable_hash of its id. The
// verdict takes the place of the hash's lowest bits, so a case costs 8 bytes.
class VerdictIndex {
 public:
  void add(std::uint64_t hash, Verdict verdict) {
    entries_.push_back(
        (hash & ~kVerdictBits) | static_cast<std::uint64_t>(verdict));
  }

  // Call once, before find(). Gives the number of cases that were added again.
  std::uint64_t seal() {
    std::ranges::sort(entries_);
    const auto repeats = std::ranges::unique(entries_, {}, key_of);
    const auto count = repeats.size();
    entries_.erase(repeats.begin(), repeats.end());
    entries_.shrink_to_fit();
    return count;
  }

  std::optional<Verdict> find(std::uint64_t hash) const {
    const auto found = std::ranges::lower_bound(entries_, key_of(hash));
    if (found == entries_.end() || key_of(*found) != key_of(hash)) {
      return std::nullopt;
    }
    return static_cast<Verdict>(*found & kVerdictBits);
  }

 private:
  static constexpr std::uint64_t kVerdictBits = 7;
  static_assert(kVerdicts.size() <= kVerdictBits + 1);

  static std::uint64_t key_of(std::uint64_t entry) {
    return entry & ~kVerdictBits;
  }

  std::vector<std::uint64_t> entries_;
};

} // namespace mpsgate::reports
