#pragma once

#include "reports/gate.h"

namespace mpsgate::reports {

// The requirements that need no declared runner: the device worked, and what
// the user named was verified. Adds a problem to the gate for each unmet one.
void check_asked_for(Gate& gate, const Config& config);

} // namespace mpsgate::reports
