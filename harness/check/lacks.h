#pragma once

#include "harness/calls/call.h"
#include "harness/calls/target.h"
#include "harness/suite/context.h"
#include "oracles/evidence.h"

namespace mpsgate {

// The SKIP, if the device raised `error` because it does not offer the call's
// op, dtypes or form. It then refuses the plainest such call too, and a bug
// does not. The CPU gave `results`.
Objection find_lack(
    const std::exception& error,
    const Call& call,
    const Tensors& results,
    const Target& target,
    const Context& context);

} // namespace mpsgate
