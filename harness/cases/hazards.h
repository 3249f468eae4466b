#pragma once

#include "harness/calls/call.h"
#include "harness/suite/context.h"

namespace mpsgate {

Hazard hazard_of(const Call& call);

// The SKIP for a hazard that could do harm on this device, unless it is
// allowed.
std::optional<Outcome> skip_for(
    Hazard hazard,
    const Context& context,
    const std::vector<Hazard>& allowed);

} // namespace mpsgate
