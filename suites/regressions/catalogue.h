#pragma once

#include <vector>

#include "harness/core/issue.h"

namespace mpsgate::suites::regressions {

// Sorted by mechanism, and then in the order of their file.
const std::vector<Issue>& all_issues();

} // namespace mpsgate::suites::regressions
