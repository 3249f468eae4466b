#pragma once

#include "oracles/evidence.h"

namespace mpsgate {

// Integers, bools and moved data are exact. Floats lie within a budget around a
// float64 reference. Answers that are not unique are judged by property first.
Objection judge_values(Evidence evidence);

// "result 1" or "gradient 0"
std::string name_of_result(const Evidence& evidence, std::size_t result);

} // namespace mpsgate
