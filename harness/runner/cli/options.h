#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "harness/core/setup.h"
#include "reports/manifest.h"

// Options that several commands share. The targets must outlive the parse.
namespace mpsgate::runner {

// --device, --load, --seed, --timeout, --allow, --fault and the like. Sets the
// default device.
void add_device_options(CLI::App& command, Setup& setup);

// --load alone, for a command that opens no device.
void add_load_option(CLI::App& command, Setup& setup);

// --suite, --op, --dtype, --case, --level and --shard.
void add_filter_options(
    CLI::App& command,
    Filters& filters,
    Shard& shard,
    Setup& setup);

void add_seed_option(CLI::App& command, Setup& setup);

void add_shrink_option(CLI::App& command, double& seconds);

// Refuses an empty value, so that an unset shell variable does not read as an
// option that was left out. `what` is "a path" or the like.
CLI::Validator needs(const std::string& what);

// The words of a `run` with this set-up, up to the case's id.
std::vector<std::string> rerun_words(const Setup& setup);

} // namespace mpsgate::runner
