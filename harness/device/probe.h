#pragma once

#include <c10/core/Device.h>

namespace mpsgate {

// Allocates, runs a kernel and reads back, because is_available() is true on
// Macs where MPS cannot allocate. Returns the device as its own tensors name
// it. Throws DeviceUnavailable or the device's c10::Error.
c10::Device probe(c10::Device device);

// Whether values still make the round trip. A GPU that has stopped serving this
// process raises no error: it only leaves old values in place.
bool still_computes(c10::Device device);

} // namespace mpsgate
