#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "harness/core/setup.h"
#include "harness/engine/calls/call.h"
#include "harness/engine/calls/rng.h"
#include "harness/engine/calls/target.h"
#include "harness/engine/mutators/effort.h"
#include "harness/engine/mutators/mutation.h"

namespace mpsgate::engine {

// The seeds, which all call `target`, and their mutations at this level.
// Runs the reference to learn which dims are tied; never touches the device.
std::vector<Call>
mutate(std::span<const Call> seeds, const Target& target, const Plan& plan);

// Up to `count` valid seeds that differ most from each other, richest first.
// Their data is generated in place of the recorded values, within the same
// domain, so that it follows a change of size, dtype or --seed.
std::vector<Call> choose_bases(
    std::span<const Call> seeds,
    const Target& target,
    std::size_t count);

// Appends the base's mutations, singly and combined. `place` is the base's
// among its overload's: the first ones get the dearer mutations.
void add_crossings(
    const Base& base,
    std::size_t place,
    const Effort& effort,
    Rng& rng,
    std::vector<Call>& calls);

// Rows of one level per factor, in which every two levels of two different
// factors meet. Level 0 is "unchanged", and factor i has levels 1 to counts[i].
// There are about as many rows as the product of the two largest counts.
std::vector<std::vector<std::size_t>> pairwise_rows(
    const std::vector<std::size_t>& counts,
    Rng& rng);

} // namespace mpsgate::engine
