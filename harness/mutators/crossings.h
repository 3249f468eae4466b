#pragma once

#include "harness/mutators/effort.h"
#include "harness/mutators/mutation.h"

namespace mpsgate {

// False where a mutation has left a call with no reference, or with nowhere for
// the device to write.
bool can_be_checked(const Call& call, const Target& target);

// Appends the base's mutations, singly and combined. `place` is the base's
// among its overload's: the first ones get the dearer mutations.
void add_crossings(
    const Base& base,
    std::size_t place,
    const Effort& effort,
    Rng& rng,
    std::vector<Call>& calls);

} // namespace mpsgate
