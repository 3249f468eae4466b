#pragma once

#include "suites/shared/metal_suite.h"

namespace mpsgate::suites::pipeline {

std::vector<MetalCase> error_cases(Level level);
std::vector<MetalCase> indexing_cases(Level level);

} // namespace mpsgate::suites::pipeline
