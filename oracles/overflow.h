#pragma once

#include "oracles/evidence.h"

namespace mpsgate {

// Whether a result is a product of many elements.
bool multiplies(const Evidence& evidence);

// Whether some legal algorithm overflows on the way to the `wrong` elements of
// this result.
bool may_overflow_inside(
    const Evidence& evidence,
    std::size_t result,
    const at::Tensor& wrong);

} // namespace mpsgate
