#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "harness/protocol/setup.h"
#include "harness/suite/context.h"

namespace mpsgate {

// The device's name is known, but it is absent here or does not work.
struct DeviceUnavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Opens shared libraries for the life of the process. Throws SetupError.
void load_libraries(const std::vector<std::string>& paths);

// Opens the device that `name` gives, as --device does, and probes it with an
// allocation, a kernel and a read-back. Throws SetupError for an unknown name,
// and DeviceUnavailable.
Context open_device(const std::string& name);

// The part of a Runner that is known even where the device does not work.
Runner describe_host(const std::string& device_name);

// For Runner::build: from the files of torch, this engine and those libraries.
std::string describe_build(std::vector<std::string> libraries);

// Waits for queued work, where the device has a way to. Throws its late errors.
void synchronize(c10::Device device);

// Whether that wait ends without an error.
bool device_works(c10::Device device);

// Hands queued work to the device without waiting for it.
void start_queued_work(c10::Device device);

// How often torch's CPU fallback has served a call in this process.
std::uint64_t cpu_fallbacks();

// Runs one case. What it throws is judged as the device's error, and a pass
// that torch's CPU fallback served becomes a SKIP.
Outcome run_guarded(
    const std::function<Outcome(const Context&)>& run,
    const Context& context);

} // namespace mpsgate
