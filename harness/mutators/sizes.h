#pragma once

#include "harness/mutators/axes.h"

namespace mpsgate {

// Each axis at 0, at 1 and around each boundary, with the others minimal and
// with them a few tiles wide; and products of two axes across each boundary.
// Sizes past `largest` are left out, as are shapes that cost too much for the
// level.
Factor
size_mutations(const Axes& axes, Level level, std::int64_t largest, Rng& rng);

// The few sizes per axis that are crossed with every other mutation.
Factor key_size_mutations(const Axes& axes, Level level, std::int64_t largest);

// Each axis at that size, with the others minimal.
Factor one_long_axis_mutations(const Axes& axes, std::int64_t size);

// Each axis at 1, with the others as they are.
Factor unit_axis_mutations(const Axes& axes);

// One axis long, another of a width that kernels are written for, and the rest
// small, as in one step of a language model.
Factor fast_path_mutations(const Axes& axes);

// A base that is too large to be mutated a thousand times, with shorter axes.
// Nothing if it is small already, or if its sizes cannot change.
std::optional<Call> scaled_down(const Base& base);

// The last axis past 2^24, where a float32 no longer holds every index.
Factor past_float_range_mutation(const Axes& axes);

// Shapes made of the sizes that kernels are specialised for, and their
// neighbours.
Factor
tile_mutations(const Axes& axes, Level level, std::size_t count, Rng& rng);

// The first axis at 2, and the last past 2^22.
Factor many_columns_mutation(const Axes& axes);

// Past 2^22 along one axis, and past 2^31 elements, which is opt-in.
Factor huge_size_mutations(const Axes& axes);

} // namespace mpsgate
