#pragma once

#include "harness/engine/mutators/mutation.h"

namespace mpsgate::engine {

// Where torch's CPU kernels cannot serve as the reference. A crash of the CPU
// costs only its own case, but a write out of bounds breaks later ones.

// Whether the op checks that its arguments fit each other. Only then may its
// sizes, arguments and values be changed.
bool checks_its_arguments(const Traits& traits);

// Whether the CPU is known to trap, hang, go out of bounds or answer wrongly.
bool cpu_mishandles(const Call& call, const Traits& traits);

// How many times dearer an element is in this op than in a simple one.
double slowness_of(const Traits& traits);

// The same for one more step along a dim, where the CPU loops over it.
double slowness_along(
    const Traits& traits,
    std::string_view argument,
    std::size_t dim);

} // namespace mpsgate::engine
