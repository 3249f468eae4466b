#pragma once

#include "harness/mutators/effort.h"
#include "harness/mutators/mutation.h"

namespace mpsgate {

// Appends the base's mutations, singly and combined. `place` is the base's
// among its overload's: the first ones get the dearer mutations.
void add_crossings(
    const Base& base,
    std::size_t place,
    const Effort& effort,
    Rng& rng,
    std::vector<Call>& calls);

} // namespace mpsgate
