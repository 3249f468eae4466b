#pragma once

#include "harness/calls/call.h"
#include "harness/calls/target.h"
#include "harness/suite/suite.h"

namespace mpsgate {

// The case that checks this call. `target` must outlive it.
Case case_of(Call call, const Target& target);

} // namespace mpsgate
