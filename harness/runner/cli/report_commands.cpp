#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "harness/runner/cli/commands.h"
#include "harness/runner/cli/options.h"
#include "harness/runner/supervisor/printed.h"
#include "harness/runner/supervisor/progress.h"
#include "reports/config/accept.h"

namespace mpsgate::runner {
namespace {

using Folders = std::vector<std::filesystem::path>;

// The commit of the project in the working folder; empty outside git.
std::string current_commit() {
  // NOLINTNEXTLINE(bugprone-command-processor): a fixed command
  FILE* git = popen("git rev-parse --verify --quiet HEAD 2>/dev/null", "r");
  if (git == nullptr) {
    return {};
  }
  std::array<char, 128> line{};
  std::fread(line.data(), 1, line.size() - 1, git);
  pclose(git);
  return last_line(line.data());
}

void add_folders_argument(CLI::App& command, Folders& folders) {
  add_value(
      command, "DIR", "", folders,
      "Run folders, or folders with run folders below them")
      ->required()
      ->check(needs("a path"));
}

void add_config_option(CLI::App& command, std::filesystem::path& config) {
  add_value(
      command, "--config", "FILE", config,
      "The configuration (default: the nearest mpsgate.toml)")
      ->check(needs("a path"));
}

void add_report_command(CLI::App& app, int& status) {
  auto options = std::make_shared<ReportOptions>();
  auto& command = *app.add_subcommand(
      "report", "Merge runners and shards into the gate tables");
  add_folders_argument(command, options->folders);
  add_value(
      command, "--out", "DIR", options->out,
      "The folder for the reports (default: DIR if there is one, else "
      "mpsgate-results)")
      ->check(needs("a path"));
  add_report_options(command, *options);
  command.add_flag(
      "--github", options->github,
      "Also write GitHub's step summary, annotations and comment.md");
  command.callback([options, &status] {
    if (options->out.empty()) {
      options->out = options->folders.size() == 1 ? options->folders.front()
                                                  : "mpsgate-results";
    }
    status = write_reports(*options, std::cout);
  });
}

void add_accept_command(CLI::App& app) {
  auto options = std::make_shared<AcceptOptions>();
  auto& command =
      *app.add_subcommand("accept", "Record a run's failures as known");
  add_folders_argument(command, options->folders);
  add_config_option(command, options->config);
  add_value(
      command, "--reason", "TEXT", options->reason,
      "A sentence for each new entry");
  add_value(
      command, "--link", "URL", options->link, "An issue for each new entry");
  command.callback([options] { accept_failures(*options, std::cout); });
}

} // namespace

void add_report_options(CLI::App& command, ReportOptions& options) {
  options.color =
      is_terminal(STDOUT_FILENO) && std::getenv("NO_COLOR") == nullptr;
  command.preparse_callback(
      [&options](std::size_t) { options.commit = current_commit(); });
  add_config_option(command, options.config);
  add_value(
      command, "--against", "DIR", options.against,
      "Show what is newly failing, fixed and unverified since these runs")
      ->check(needs("a path"));
  command.add_flag(
      "--strict", options.strict, "Count known failures as failures");
}

void add_report_commands(CLI::App& app, int& status) {
  add_report_command(app, status);
  add_accept_command(app);
}

} // namespace mpsgate::runner
