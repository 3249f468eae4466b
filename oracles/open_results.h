#pragma once

#include "oracles/evidence.h"

// Calls that have no one right answer. Only the inputs and the reference can
// make a call one of them. What the device gave can only narrow a rule.
namespace mpsgate {

// Why no result of this call is defined, if that is so.
std::optional<std::string> undefined_by_inputs(const Evidence& evidence);

// Why the `wrong` elements of one floating-point result are left open, if they
// are. `reference` is that result in float64.
std::optional<std::string> left_open(
    const Evidence& evidence,
    std::size_t result,
    const at::Tensor& wrong,
    const at::Tensor& reference);

} // namespace mpsgate
