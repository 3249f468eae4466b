#pragma once

#include "oracles/evidence.h"

namespace mpsgate {

// False for inputs that are not finite, or so large that a draw may overflow.
bool has_known_support(const Evidence& evidence);

// Every element of one draw is a value that the op can give.
Objection judge_support(const Evidence& evidence, const Tensors& draw);

} // namespace mpsgate
