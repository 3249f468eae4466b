#pragma once

#include "oracles/observation.h"

namespace mpsgate {

struct MetadataRules {
  bool strides = false; // the call asks for a memory format
  std::optional<bool> on_host; // where the results must lie
  bool first_is_a_tensor = true; // and no number
};

// The results have the CPU's count, dtypes and sizes. Strides are the device's
// choice, unless the result is a view or the call names a format.
Objection judge_metadata(
    const Observation& expected,
    const Observation& actual,
    const MetadataRules& rules);

} // namespace mpsgate
