#pragma once

#include "reports/gate.h"

namespace mpsgate::reports {

// Whether these filters leave out cases of a suite that they select.
bool selects_cases(const Filters& filters);

// Marks the suites that mpsgate.toml requires, and adds a problem for each of
// its requirements that is not met.
void check_requirements(Gate& gate, const Config& config, bool own_run);

} // namespace mpsgate::reports
