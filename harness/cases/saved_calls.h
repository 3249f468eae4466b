#pragma once

#include <string>

#include "harness/calls/call.h"
#include "harness/suite/suite.h"

// A .calls file is a suite: one case id per line, and comments after '#'.
namespace mpsgate {

// The same call on made-up values, of the sign and the rough range that kept
// the real ones valid.
Call without_data(Call call);

// Named after its path. Throws std::runtime_error, naming the file and line.
Suite read_saved_calls(const std::string& path);

} // namespace mpsgate
