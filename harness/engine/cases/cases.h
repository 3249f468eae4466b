#pragma once

#include <string>

#include "harness/engine/calls/call.h"
#include "harness/engine/calls/target.h"
#include "harness/engine/suite.h"

namespace mpsgate::engine {

// The case that checks this call. `target` must outlive it.
Case case_of(Call call, const Target& target);

Hazard hazard_of(const Call& call);

// The SKIP for a hazard that could do harm on this device, unless it is
// allowed.
std::optional<Outcome> skip_for(
    Hazard hazard,
    const Context& context,
    const std::vector<Hazard>& allowed);

// A .calls file is a suite: one case id per line, and comments after '#'.

// The same call on made-up values, of the sign and the rough range that kept
// the real ones valid.
Call without_data(Call call);

// Named after its path. Throws std::runtime_error, naming the file and line.
Suite read_saved_calls(const std::string& path);

} // namespace mpsgate::engine
