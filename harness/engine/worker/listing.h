#pragma once

#include <string>
#include <vector>

#include "harness/core/messages.h"
#include "harness/engine/suite.h"

namespace mpsgate::engine {

struct SuiteCases {
  std::string suite;
  std::vector<Case> cases;
};

// Throws SetupError for an unknown name.
const Suite& suite_named(const std::string& name);

// The source's cases that pass the filters. An id that no suite knows gives no
// suite and no case, and a damaged one throws std::invalid_argument.
SuiteCases list_cases(const Source& source, const Setup& setup);

// The ops of all the suite's cases, sorted.
std::vector<std::string> list_ops(const Suite& suite);

} // namespace mpsgate::engine
