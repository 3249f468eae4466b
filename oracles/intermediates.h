#pragma once

#include "oracles/evidence.h"

// Where the usual GPU algorithm rounds something on the way that no change of
// the inputs can reveal.
namespace mpsgate {

// For each element, what such a rounding adds to its error. `size` is the
// magnitude of the result.
at::Tensor error_on_the_way(
    const Evidence& evidence,
    std::size_t result,
    const at::Tensor& size);

// The relative error of Jacobi's method, each sweep of which rotates every row
// against all the others. 0 for an op that would not use it.
double jacobi_share(const Traits& traits, std::int64_t side);

} // namespace mpsgate
