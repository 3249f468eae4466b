#pragma once

#include <CLI/CLI.hpp>

#include "reports/report.h"

// Each adds subcommands whose callbacks set `status`. What a callback throws is
// printed as one line, and the status is 2.
namespace mpsgate::runner {

void add_run_command(CLI::App& app, int& status);
// `report` and `accept`.
void add_report_commands(CLI::App& app, int& status);
void add_list_command(CLI::App& app);
void add_repro_command(CLI::App& app, int& status);

// --config, --against and --strict, which `run` and `report` share. Sets the
// colour and the commit too. `options` must outlive the parse.
void add_report_options(CLI::App& command, ReportOptions& options);

} // namespace mpsgate::runner
