#pragma once

#include <CLI/CLI.hpp>

// Each adds subcommands whose callbacks set `status`. What a callback throws is
// printed as one line, and the status is 2.
namespace mpsgate::runner {

void add_run_command(CLI::App& app, int& status);
// `report` and `accept`.
void add_report_commands(CLI::App& app, int& status);
// Returns `list`, to which others may add topics as subcommands.
CLI::App& add_list_command(CLI::App& app);
void add_repro_command(CLI::App& app, CLI::App& list, int& status);

} // namespace mpsgate::runner
