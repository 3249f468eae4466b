#include "harness/runner/cli/commands.h"
#include "harness/runner/cli/options.h"
#include "harness/runner/cli/repro.h"
#include "harness/runner/supervisor/interrupt.h"

namespace mpsgate::runner {
namespace {

int repro_across(const ReproOptions& options) {
  if (options.all) {
    throw SetupError("--across takes one issue or case id, not --all");
  }
  auto id = options.subject;
  if (auto thread = parse_thread(id)) {
    Worker worker({}, Host::kNative);
    const auto issue = find_issue(read_catalogue(worker), *thread);
    if (!issue.has("green_case")) {
      throw SetupError(issue["name"] + " has no case: " + issue["omitted"]);
    }
    id = issue["green_case"];
  }
  return run_across(id, options);
}

int repro(const ReproOptions& options) {
  catch_interrupts();
  if (options.all == !options.subject.empty()) {
    throw SetupError("repro takes one issue or case id, or --all");
  }
  if (!options.versions.empty()) {
    return repro_across(options);
  }
  if (options.all) {
    return repro_all_issues(options);
  }
  auto thread = parse_thread(options.subject);
  return thread ? repro_issue(*thread, options) : write_reproducer(options);
}

} // namespace

void add_repro_command(CLI::App& app, int& status) {
  auto options = std::make_shared<ReproOptions>();
  auto& command = *app.add_subcommand(
      "repro",
      "Show a public bug red and green, or turn a case into a bug report");
  command.add_option(
      "subject", options->subject,
      "163721, pytorch#163721, the issue's URL, or a case id");
  command.add_flag("--all", options->all, "The whole catalogue");
  command.add_flag(
      "--install", options->install,
      "Set up an affected torch release for the red run, where one is known");
  command.add_option("--out", options->out, "The folder for a case's files")
      ->capture_default_str()
      ->type_name("DIR");
  add_shrink_option(command, options->shrink_seconds);
  add_value(
      command, "--across", "A,B", options->versions,
      "Run it under these torch releases, and name the first bad one")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_device_options(command, options->setup);
  command.callback([options, &status] { status = repro(*options); });
}

} // namespace mpsgate::runner
