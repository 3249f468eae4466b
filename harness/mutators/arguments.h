#pragma once

#include "harness/mutators/mutation.h"

namespace mpsgate {

// Other values for one argument that is not a required tensor: each flag, each
// optional present and absent, scalars, dims, and the members of int lists.
// One factor per argument.
std::vector<Factor> argument_mutations(const Base& base);

// Other values for each number that the op only computes with. No size depends
// on those, so they are safe in an op that trusts its arguments.
Factor number_mutations(const Base& base);

} // namespace mpsgate
