#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>
#include <string>
#include <vector>

#include "harness/core/setup.h"

// `repro CASE-ID`. The functions that run it give the exit status.
namespace mpsgate::runner {

struct CaseOptions {
  std::filesystem::path out = "mpsgate-repro";
  double shrink_seconds = 120;
  std::vector<std::string> versions; // of torch, for --across
};

void add_case_options(CLI::App& command, CaseOptions& options);

// --shrink, which `run` has too.
void add_shrink_option(CLI::App& command, double& seconds);

// Shrinks the case, writes its script, its GoogleTest case and an issue text,
// and prints the script.
int write_reproducer(
    const std::string& id,
    const Setup& setup,
    const CaseOptions& options);

// Runs the case under each release, through the launcher.
int run_across(
    const std::string& id,
    const Setup& setup,
    const CaseOptions& options);

} // namespace mpsgate::runner
