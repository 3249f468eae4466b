#pragma once

#include "harness/engine/suite.h"

namespace mpsgate::suites {

inline constexpr const char* kPackedProduct = "_weight_int4pack_mm";

// Each device packs 4-bit weights in a format of its own, so packing and the
// product can only be checked together, against the unpacked product.
std::vector<Case> packed_weight_cases();

} // namespace mpsgate::suites
