#pragma once

#include <exception>

#include "harness/engine/calls/call.h"
#include "harness/engine/calls/target.h"
#include "harness/engine/suite.h"
#include "oracles/evidence.h"

namespace mpsgate::engine {

// The SKIP, if the device raised `error` because it does not offer the call's
// op, dtypes or form. It then refuses the plainest such call too, and a bug
// does not. The CPU gave `results`.
Objection find_lack(
    const std::exception& error,
    const Call& call,
    const Tensors& results,
    const Target& target,
    const Context& context);

// What a device may refuse although the CPU computes it.

bool has_host_operand(const Call& call);

// A device may refuse a whole CPU tensor beside its own, except in a copy, as
// an index, or where torch wants it on the CPU.
bool mixes_devices(const Call& call);

// A SKIP if the call, or the one before it, could break this device although
// the CPU computes it.
Objection withheld(const Call& call, const Context& context);

Outcome not_sent();

// The verdict, if torch leaves it to each device whether to take such a call.
Objection may_be_refused(
    const std::exception& error,
    const Call& call,
    const Traits& traits);

} // namespace mpsgate::engine
