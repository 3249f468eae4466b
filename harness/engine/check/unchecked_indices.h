#pragma once

#include "harness/engine/calls/call.h"

namespace mpsgate::engine {

// Whether the call has an index that the CPU accepts and that a device which
// trusts its indices may follow out of bounds.
bool has_unchecked_index(const Call& call);

} // namespace mpsgate::engine
