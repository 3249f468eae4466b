#pragma once

#include "harness/mutators/mutation.h"

// Two calls in a row that differ in one thing. They find a cache key that
// leaves that thing out, since the second call then gets the first one's graph.
namespace mpsgate {

// The call as it is, and then with each difference.
Factor after_the_same_call(const Factor& differences);

// Two values of a scalar argument that a careless key would take for one.
Factor nudged_argument_pairs(const Base& base);

// A backward op's key often has the result's sizes and not the input's. So
// these make each difference that changes the result's sizes, and resize the
// first operand to undo that.
Factor keeping_result_sizes(const Base& base, const Factor& differences);

// A key with every size in it can still lack an argument, as two strides give
// the same sizes for some inputs. These pairs resize both calls to such an
// input.
Factor pairs_of_equal_sizes(const Base& base, const Factor& differences);

} // namespace mpsgate
