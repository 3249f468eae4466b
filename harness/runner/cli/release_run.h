#pragma once

#include <filesystem>
#include <string>

#include "harness/core/result.h"
#include "harness/core/setup.h"

namespace mpsgate::runner {

// Runs one case under another torch release, through the launcher, and leaves
// the results in `out`/torch-VERSION. It is a SKIP if no verdict was recorded.
Outcome run_under_release(
    const std::string& version,
    const std::string& id,
    const Setup& setup,
    const std::filesystem::path& out);

// Whether the launcher has that release in its cache.
bool release_is_installed(const std::string& version);

} // namespace mpsgate::runner
