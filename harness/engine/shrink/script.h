#pragma once

#include <string>

#include "harness/core/result.h"
#include "harness/engine/calls/call.h"

namespace mpsgate::engine {

// Two programs that need only torch, and fail while the bug is there.
struct Scripts {
  std::string python;
  std::string gtest;
};

// `outcome` is what check() gave for this call of a dispatcher op. Its finding
// chooses what they look at, so one that was read from a stored run will not
// do: run the case again. `device` is torch's name for it. Runs only on the
// CPU. Throws NoScript, with the reason, where no script would show it.
Scripts scripts_for(
    const Call& call,
    const Outcome& outcome,
    const std::string& device,
    std::uint64_t seed);

} // namespace mpsgate::engine
