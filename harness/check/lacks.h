#pragma once

#include "harness/calls/call.h"
#include "harness/calls/target.h"
#include "harness/suite/context.h"

// Tells a lack from a bug by trying plainer calls. A device that lacks a dtype
// or a form of an op refuses even the plainest such call, and a bug does not.

namespace mpsgate {

// Whether the device also refuses this call on contiguous operands with
// ordinary values, on its own.
bool refuses_when_plain(
    const Call& call,
    const Target& target,
    const Context& context);

// Whether the device refuses the op's seed calls once they have this call's
// dtypes and flags, and takes them in their own dtypes.
bool lacks_these_dtypes(
    const Call& call,
    const Target& target,
    const Context& context);

} // namespace mpsgate
