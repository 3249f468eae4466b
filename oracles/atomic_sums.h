#pragma once

#include "oracles/evidence.h"

// Sums that a GPU forms by adding each term to the result in memory, in any
// order.
namespace mpsgate {

// The most terms that are added to one element of this result one by one in
// memory, where each partial sum has the result's own precision. 0 if none are.
double terms_added_in_place(const Evidence& evidence, std::size_t result);

// Whether such a partial sum can leave float16's range, in some order of terms.
bool partial_sum_may_overflow(const Evidence& evidence, std::size_t result);

} // namespace mpsgate
