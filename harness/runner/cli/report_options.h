#pragma once

#include <CLI/CLI.hpp>

#include "reports/report.h"

namespace mpsgate::runner {

// --config, --against and --strict, which `run` and `report` share. Sets the
// colour and the commit too. `options` must outlive the parse.
void add_report_options(CLI::App& command, ReportOptions& options);

} // namespace mpsgate::runner
