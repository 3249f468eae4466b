#pragma once

#include <cstdint>
#include <string>

#include "harness/core/result.h"

// What the machine says of itself. platform_mac.cpp and platform_linux.cpp each
// answer for one system.
namespace mpsgate::engine {

std::string os_name(); // "macOS 15.7.7"
std::string processor_name(); // "Apple M1"

// What this process has allocated, in bytes; on a Mac its GPU buffers too.
std::int64_t memory_footprint();

// A crash of this process then opens no dialog.
void silence_crash_reporter();

// A virtual Mac has a paravirtual GPU. Elsewhere a guest gets the real one, so
// this is false there.
bool is_virtual_mac();

// Each fills in the chip and the GPU family. False if there is no such GPU.
bool identify_apple_gpu(Runner& runner);
bool identify_cuda_gpu(int index, Runner& runner);

} // namespace mpsgate::engine
