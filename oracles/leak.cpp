#include "oracles/leak.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace mpsgate {

Objection judge_leak(
    const std::function<void()>& call,
    const std::function<std::int64_t()>& bytes_in_use) {
  constexpr int kWindows = 12;
  constexpr std::int64_t kCallsPerWindow = 4;
  constexpr std::int64_t kSmallestLeak = 512; // bytes per call
  call();
  std::int64_t last = bytes_in_use();
  std::array<std::int64_t, kWindows> per_call{};
  for (std::int64_t& growth : per_call) {
    for (int i = 0; i < kCallsPerWindow; ++i) {
      call();
    }
    const std::int64_t now = bytes_in_use();
    growth = (now - std::exchange(last, now)) / kCallsPerWindow;
    if (growth <= 0) {
      return std::nullopt;
    }
  }
  // The allocator's own caches move any one window by hundreds of bytes a call.
  // The first half is left to caches that are still filling.
  std::sort(per_call.begin() + kWindows / 2, per_call.end());
  const std::int64_t typical = per_call[kWindows * 3 / 4];
  if (typical < kSmallestLeak) {
    return std::nullopt;
  }
  return Outcome::fail(
      "leak",
      fmt::format(
          "memory grew by {} bytes per call, over {} calls", typical,
          kWindows * kCallsPerWindow));
}

} // namespace mpsgate
