#pragma once

#include <functional>
#include <string>

#include "harness/core/result.h"

// What the supervisor does for a worker, in a process that has none.
namespace mpsgate::gtest {

// Call this before the device opens, since it is unsafe to fork after that.
void report_deaths();

// Runs a case, and fails it if Metal reports a GPU fault on stderr meanwhile.
// A crash or the end of the time limit stops the process; the case is named.
core::Outcome run_watched(
    const std::string& id,
    double timeout_seconds,
    const std::function<core::Outcome()>& run);

} // namespace mpsgate::gtest
