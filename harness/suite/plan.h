#pragma once

#include <cstdint>

namespace mpsgate {

enum class Level : std::uint8_t { kSmoke, kQuick, kFull };

// All that decides which cases exist. Filters, shards and the device are not
// here, so they cannot change a case.
struct Plan {
  Level level = Level::kQuick;
  std::uint64_t seed = 0;
};

// Why a case is SKIP until the user asks for it.
enum class Hazard : std::uint8_t {
  kNone,
  kLarge, // needs over 4 GiB
  kHang, // can hang a GPU
  kThreads, // torch's MPS backend is not thread-safe
};

// Whose code is running. Only a death in kReference is not the device's: by
// kJudging the device has run, and has not given the CPU's result.
enum class Phase : std::uint8_t { kDevice, kReference, kJudging };

} // namespace mpsgate
