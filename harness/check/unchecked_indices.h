#pragma once

#include "harness/calls/call.h"

namespace mpsgate {

// Whether the call has an index that the CPU accepts and that a device which
// trusts its indices may follow out of bounds.
bool has_unchecked_index(const Call& call);

} // namespace mpsgate
