#pragma once

#include <c10/core/Device.h>

#include <cstdint>
#include <functional>

#include "harness/suite/plan.h"
#include "reports/result.h"

namespace mpsgate {

// What a running case may know of its surroundings.
struct Context {
  c10::Device device = c10::kCPU;
  Runner runner;
  std::uint64_t seed = 0;
  // Whether the device also gets the calls that the CPU refuses.
  bool send_invalid_calls = true;
  // Every case starts in Phase::kDevice.
  std::function<void(Phase)> enter = [](Phase) {};
};

} // namespace mpsgate
