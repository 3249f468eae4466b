#include "oracles/oracles.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

namespace mpsgate::oracles {
namespace {

constexpr int kWindows = 12;
constexpr std::chrono::seconds kMostBeforeLongest{1};
// In bytes per call. Blocks come in multiples of 16, so no leak lies on it.
constexpr std::int64_t kSmallestLeak = 520;

// The median growth per call. The first half of the windows is left to caches
// that are still filling.
std::int64_t measure_growth(
    const std::function<void()>& call,
    const std::function<std::int64_t()>& bytes_in_use,
    std::int64_t calls_per_window) {
  std::int64_t last = bytes_in_use();
  std::array<std::int64_t, kWindows> per_call{};
  int flat_windows = 0;
  for (std::int64_t& growth : per_call) {
    for (int i = 0; i < calls_per_window; ++i) {
      call();
    }
    const std::int64_t now = bytes_in_use();
    growth = (now - std::exchange(last, now)) / calls_per_window;
    flat_windows = growth <= 0 ? flat_windows + 1 : 0;
    if (flat_windows == 2) {
      return 0;
    }
  }
  std::sort(per_call.begin() + kWindows / 2, per_call.end());
  return per_call[kWindows * 3 / 4];
}

} // namespace

Objection judge_leak(
    const std::function<void()>& call,
    const std::function<std::int64_t()>& bytes_in_use) {
  call();
  std::int64_t calls_per_window = 4;
  auto growth = measure_growth(call, bytes_in_use, calls_per_window);
  // The allocator's own caches move each reading by up to a few kilobytes. So
  // the nearer the limit, the longer the windows that must settle it.
  // A slow call cannot afford the longest within a case's time limit.
  const auto deadline = std::chrono::steady_clock::now() + kMostBeforeLongest;
  for (auto [within, calls] : {std::pair{1000, 64}, {20, 768}}) {
    bool has_time = calls == 64 || std::chrono::steady_clock::now() < deadline;
    if (has_time && growth > kSmallestLeak / 4 &&
        std::abs(growth - kSmallestLeak) < within) {
      calls_per_window = calls;
      growth = measure_growth(call, bytes_in_use, calls_per_window);
    }
  }
  if (growth < kSmallestLeak) {
    return std::nullopt;
  }
  return Outcome::found(
      "leak",
      {.symptom = Symptom::kLeak,
       .count = kWindows * calls_per_window,
       .actual = growth});
}

} // namespace mpsgate::oracles
