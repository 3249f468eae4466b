#pragma once

#include "harness/core/setup.h"
#include "harness/engine/calls/call.h"

// The calls of the op suite that are also made compiled. A new dtype or size
// costs a compilation, and new values cost nothing; so each shape is followed
// by every value mutation.
namespace mpsgate::suites::inductor {

// Aten base names, sorted.
std::vector<std::string> swept_ops();

// A sample at the quick level, and none at smoke.
std::vector<Call> swept_calls(const std::string& op, const Plan& plan);

// Equal for calls that one compilation serves.
std::string compiled_shape(Call call);

} // namespace mpsgate::suites::inductor
