#pragma once

#include "oracles/evidence.h"

namespace mpsgate::oracles {

// Calls that have no one right answer. Only the inputs and the reference can
// make a call one of them. What the device gave can only narrow a rule.

// Why no result of this call is defined, if that is so.
std::optional<std::string> undefined_by_inputs(const Evidence& evidence);

// Why the `wrong` elements of one floating-point result are left open, if they
// are. `reference` is that result in float64.
std::optional<std::string> left_open(
    const Evidence& evidence,
    std::size_t result,
    const at::Tensor& wrong,
    const at::Tensor& reference);

// Whether a result is a product of many elements.
bool multiplies(const Evidence& evidence);

// Whether some legal algorithm overflows on the way to the `wrong` elements of
// this result.
bool may_overflow_inside(
    const Evidence& evidence,
    std::size_t result,
    const at::Tensor& wrong);

// Where torch leaves the choice among equal elements open, any index that
// points at the right value is right. Where its docs promise the first, as for
// argmax and a stable sort, the index stays exact.
Objection settle_ties(Evidence& evidence);

// An op that selects by rank and returns no index may send an element's
// gradient to any that equals it.
Objection settle_tied_gradients(Evidence& evidence);

// Where a scatter writes one element several times, any of the writes may win.
Objection settle_collisions(Evidence& evidence);

// Signs, phases, pivots and the order of eigenvalues are the device's choice.
// The factors must multiply back to the input and have their defining shape.
Objection settle_factorisation(Evidence& evidence);

// Whether the op's results depend on such a choice, as their gradients then do.
bool has_free_factors(const Traits& traits);

// True where an element of this result is right by the rules for NaN and
// infinity, which no distance can express.
at::Tensor nonfinite_agrees(
    const Evidence& evidence,
    std::size_t result,
    const at::Tensor& reference);

// True where a zero has the wrong sign. It is judged only for functions that
// pass through the origin at slope 1 or -1, such as neg, sin and expm1.
at::Tensor wrong_zero_sign(const Evidence& evidence, std::size_t result);

// The results that the CPU gives once subnormal inputs are flushed to zero,
// which Metal allows. Nothing where no input is subnormal.
std::optional<Tensors> results_when_flushed(const Evidence& evidence);

// False for inputs that are not finite, or so large that a draw may overflow.
bool has_known_support(const Evidence& evidence);

// Every element of one draw is a value that the op can give.
Objection judge_support(const Evidence& evidence, const Tensors& draw);

} // namespace mpsgate::oracles
