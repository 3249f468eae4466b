#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <string_view>

namespace mpsgate::core {

enum class Verdict : std::uint8_t {
  kPass,
  kFail,
  kCrash,
  kTimeout,
  kFlaky,
  kXfail,
  kXpass,
  kSkip,
};

struct VerdictRow {
  std::string_view label; // in tables
  std::string_view key; // in results.json
  bool fails_gate;
};

// In the order of Verdict. A flake fails the gate: on a GPU it is a race.
inline constexpr std::array<VerdictRow, 8> kVerdicts{{
    {"PASS", "pass", false},
    {"FAIL", "fail", true},
    {"CRASH", "crash", true},
    {"TIMEOUT", "timeout", true},
    {"FLAKY", "flaky", true},
    {"XFAIL", "xfail", false},
    {"XPASS", "xpass", false},
    {"SKIP", "skip", false},
}};

constexpr const VerdictRow& row_of(Verdict verdict) {
  return kVerdicts.at(static_cast<std::size_t>(verdict));
}

// Cases by verdict.
class Counts {
 public:
  std::uint64_t& operator[](Verdict verdict) {
    return counts_.at(static_cast<std::size_t>(verdict));
  }
  std::uint64_t operator[](Verdict verdict) const {
    return counts_.at(static_cast<std::size_t>(verdict));
  }

  Counts& operator+=(const Counts& other) {
    for (std::size_t i = 0; i < counts_.size(); ++i) {
      counts_.at(i) += other.counts_.at(i);
    }
    return *this;
  }

  std::uint64_t total() const {
    return std::accumulate(counts_.begin(), counts_.end(), std::uint64_t{0});
  }
  std::uint64_t passed() const {
    return (*this)[Verdict::kPass] + (*this)[Verdict::kXpass];
  }
  // Those that fail the gate.
  std::uint64_t failed() const {
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < counts_.size(); ++i) {
      sum += kVerdicts.at(i).fails_gate ? counts_.at(i) : 0;
    }
    return sum;
  }

 private:
  std::array<std::uint64_t, kVerdicts.size()> counts_{};
};

constexpr bool is_pass(Verdict verdict) {
  return verdict == Verdict::kPass || verdict == Verdict::kXpass;
}

// Known or not.
constexpr bool is_failure(Verdict verdict) {
  return row_of(verdict).fails_gate || verdict == Verdict::kXfail;
}

} // namespace mpsgate::core
