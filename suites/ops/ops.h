#pragma once

#include <string>

#include "harness/engine/suite.h"

namespace mpsgate::suites {

// One line for each overload that has an MPS kernel in this torch, and for each
// other that the op suite calls: how the suite reaches it, or why it does not.
std::string op_coverage();

inline constexpr const char* kPackedProduct = "_weight_int4pack_mm";

// Each device packs 4-bit weights in a format of its own, so packing and the
// product can only be checked together, against the unpacked product.
std::vector<Case> packed_weight_cases();

} // namespace mpsgate::suites
