#pragma once

#include <span>
#include <vector>

#include "harness/calls/call.h"
#include "harness/calls/target.h"
#include "harness/suite/plan.h"

namespace mpsgate {

// The seeds, which all call `target`, and their mutations at this level.
// Runs the reference to learn which dims are tied; never touches the device.
std::vector<Call>
mutate(std::span<const Call> seeds, const Target& target, const Plan& plan);

} // namespace mpsgate
