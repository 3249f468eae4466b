#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace mpsgate::engine {

// SplitMix64. The standard library's distributions and shuffle differ between
// Linux and macOS, and a case must be the same on both.
class Rng {
 public:
  explicit Rng(std::uint64_t seed, std::string_view salt = {}) : state_(seed) {
    for (char letter : salt) {
      state_ = next() ^ static_cast<unsigned char>(letter);
    }
    state_ = next();
  }

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint64_t below(std::uint64_t bound) {
    return static_cast<std::uint64_t>(
        (static_cast<__uint128_t>(next()) * bound) >> 64);
  }

  // Strictly between 0 and 1.
  double unit() {
    return (static_cast<double>(static_cast<std::int64_t>(next() >> 12)) +
            0.5) *
        0x1p-52;
  }

  template <typename T>
  const T& pick(const std::vector<T>& items) {
    return items[below(items.size())];
  }

  template <typename Items>
  void shuffle(Items& items) {
    for (std::size_t i = items.size(); i > 1; --i) {
      std::swap(items[i - 1], items[below(i)]);
    }
  }

 private:
  std::uint64_t state_;
};

} // namespace mpsgate::engine
