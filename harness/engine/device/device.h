#pragma once

#include <c10/core/AutogradState.h>
#include <c10/core/Device.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "harness/core/setup.h"
#include "harness/engine/check/reference.h"
#include "harness/engine/suite.h"

namespace mpsgate::engine {

// The device's name is known, but it is absent here or does not work.
struct DeviceUnavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Readies this process to run cases, for workers, Python and GoogleTest alike:
// loads the libraries, opens the device and switches on the faults. Throws
// SetupError and DeviceUnavailable.
Context set_up(const Setup& setup);

// While it lives, its thread is fit to run cases, whatever the caller was in
// the middle of: no_grad, inference_mode, autocast, or another op's dispatch.
class CaseScope {
 public:
  CaseScope() {
    c10::AutogradState::set_tls_state({true, false, true, false});
  }
  CaseScope(const CaseScope&) = delete;
  CaseScope& operator=(const CaseScope&) = delete;
  ~CaseScope() {
    c10::AutogradState::set_tls_state(autograd_);
  }

 private:
  PlainReference plain_;
  Silence silence_;
  c10::AutogradState autograd_ = c10::AutogradState::get_tls_state();
  c10::impl::ForceDispatchKeyGuard keys_{
      c10::default_included_set, c10::default_excluded_set};
};

// A SKIP for a hazard that is not allowed, and otherwise as run_guarded.
Outcome run_case(const Case& one, const Context& context);

// Switches on these faults and no others. Throws SetupError.
void switch_faults(const std::vector<std::string>& faults, c10::Device device);

// Opens shared libraries for the life of the process. Throws SetupError.
void load_libraries(const std::vector<std::string>& paths);

// Opens the device that `name` gives, as --device does, and probes it with an
// allocation, a kernel and a read-back. Throws SetupError for an unknown name,
// and DeviceUnavailable.
Context open_device(const std::string& name);

// The part of a Runner that is known even where the device does not work.
Runner describe_host(const std::string& device_name);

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

// Allocates, runs a kernel and reads back, because is_available() is true on
// Macs where MPS cannot allocate. Returns the device as its own tensors name
// it. Throws DeviceUnavailable or the device's c10::Error.
c10::Device probe(c10::Device device);

// Whether values still make the round trip. A GPU that has stopped serving this
// process raises no error: it only leaves old values in place.
bool still_computes(c10::Device device);

} // namespace mpsgate::engine
