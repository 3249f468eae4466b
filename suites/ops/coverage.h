#pragma once

#include <string>

namespace mpsgate::suites {

// One line for each overload that has an MPS kernel in this torch, and for each
// other that the op suite calls: how the suite reaches it, or why it does not.
std::string op_coverage();

} // namespace mpsgate::suites
