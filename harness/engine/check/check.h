#pragma once

#include <c10/core/Device.h>

#include <cstdint>

#include "harness/engine/calls/call.h"
#include "harness/engine/calls/target.h"
#include "harness/engine/check/trial.h"
#include "harness/engine/suite.h"

namespace mpsgate::engine {

// Makes the call on the CPU and on the device, and puts it to every oracle.
Outcome check(const Call& call, const Target& target, const Context& context);

// The same, for a dispatcher op.
Outcome check(const Call& call, const Context& context);

// Seeds the CPU's generator and the device's. False where the device has none
// of its own that torch can reach.
bool seed_generators(c10::Device device, std::uint64_t seed);

// Whether anything has drawn from the CPU's generator since it was seeded.
bool cpu_generator_used();

// What the device's allocator holds, where it says, plus this process's heap.
std::int64_t bytes_in_use(c10::Device device);

// Whether a new tensor on the device shows in that figure.
bool sees_memory_of(c10::Device device);

} // namespace mpsgate::engine
