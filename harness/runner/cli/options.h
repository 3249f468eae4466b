#pragma once

#include <CLI/CLI.hpp>
#include <concepts>
#include <string>

#include "harness/core/setup.h"
#include "reports/runs/manifest.h"

// Options that several commands share. The targets must outlive the parse.
namespace mpsgate::runner {

// An option whose value --help shows as `placeholder`. The target is a
// variable, or a function that takes the typed text.
template <class Target>
CLI::Option* add_value(
    CLI::App& command,
    const char* option,
    const char* placeholder,
    Target&& target,
    const char* help) {
  if constexpr (std::invocable<Target, std::string>) {
    return command.add_option_function<std::string>(option, target, help)
        ->type_name(placeholder);
  } else {
    return command.add_option(option, target, help)->type_name(placeholder);
  }
}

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
