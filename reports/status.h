#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "harness/core/verdict.h"

namespace mpsgate::reports {

inline constexpr int kExitPassed = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitUnverified = 3;

// What is known of anything larger than a case: a suite on a runner, an issue,
// a torch release, or the whole gate.
enum class Status : std::uint8_t { kPass, kFail, kUnverified, kSkip, kMissing };

struct StatusRow {
  std::string_view label; // in tables and results.json
  std::string_view conclusion; // of a command that ends with this status
  int exit_status;
  std::string_view color; // for a terminal
};

// In the order of Status. Only a pass exits 0.
inline constexpr std::array<StatusRow, 5> kStatusRows{{
    {"PASS", "PASSED", kExitPassed, "32"},
    {"FAIL", "FAILED", kExitFailed, "1;31"},
    {"UNVERIFIED", "UNVERIFIED", kExitUnverified, "33"},
    {"SKIP", "UNVERIFIED", kExitUnverified, "33"},
    {"MISSING", "UNVERIFIED", kExitUnverified, "33"},
}};

constexpr const StatusRow& row_of(Status status) {
  return kStatusRows.at(static_cast<std::size_t>(status));
}

// What one case shows. A skip or a known failure verifies nothing.
constexpr Status status_of(Verdict verdict) {
  if (row_of(verdict).fails_gate) {
    return Status::kFail;
  }
  return is_pass(verdict) ? Status::kPass : Status::kUnverified;
}

} // namespace mpsgate::reports
