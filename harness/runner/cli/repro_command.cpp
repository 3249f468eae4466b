#include <fmt/format.h>

#include <iostream>

#include "harness/runner/cli/commands.h"
#include "harness/runner/cli/options.h"
#include "harness/runner/cli/red_green.h"
#include "harness/runner/cli/repro_case.h"
#include "harness/runner/supervisor/interrupt.h"
#include "harness/runner/supervisor/worker.h"

namespace mpsgate::runner {
namespace {

struct ReproOptions {
  Setup setup;
  std::string subject;
  bool all = false;
  bool install = false;
  CaseOptions of_case;
};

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
  return run_across(id, options.setup, options.of_case);
}

int repro(const ReproOptions& options) {
  catch_interrupts();
  if (options.all == !options.subject.empty()) {
    throw SetupError("repro takes one issue or case id, or --all");
  }
  if (!options.of_case.versions.empty()) {
    return repro_across(options);
  }
  const Releases releases{options.install, options.of_case.out};
  if (options.all) {
    return repro_all_issues(options.setup, releases, std::cout);
  }
  if (auto thread = parse_thread(options.subject)) {
    return repro_issue(*thread, options.setup, releases, std::cout);
  }
  return write_reproducer(options.subject, options.setup, options.of_case);
}

void list_issues(bool as_json) {
  Worker worker({}, Host::kNative);
  const auto issues = read_catalogue(worker);
  if (as_json) {
    std::cout << issues.dump(2) << '\n';
    return;
  }
  std::string mechanism;
  for (const auto& entry : issues) {
    const Issue issue{.fields = entry};
    if (std::exchange(mechanism, issue["mechanism"]) != mechanism) {
      std::cout << mechanism << '\n';
    }
    std::cout << fmt::format("  {:<15} {}\n", issue["name"], issue["summary"]);
    if (issue.has("omitted")) {
      std::cout << fmt::format(
          "  {:<15} not reproduced: {}\n", "", issue["omitted"]);
    }
  }
}

void list_faults(bool as_json) {
  auto faults = nlohmann::json::parse(
      Worker({}, Host::kNative).ask(Topic::kFaults).at(0));
  if (as_json) {
    std::cout << faults.dump(2) << '\n';
    return;
  }
  for (const auto& fault : faults) {
    std::cout << fmt::format(
        "{:<17} {}\n", fault.at("name").get<std::string>(),
        fault.at("summary").get<std::string>());
  }
}

void add_topic(
    CLI::App& list,
    const char* name,
    const char* help,
    void (*print)(bool)) {
  auto& topic = *list.add_subcommand(name, help);
  const auto* json = topic.add_flag("--json", "Print every field, as JSON");
  topic.callback([json, print] { print(json->count() > 0); });
}

} // namespace

void add_repro_command(CLI::App& app, CLI::App& list, int& status) {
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
  add_case_options(command, options->of_case);
  add_device_options(command, options->setup);
  command.callback([options, &status] { status = repro(*options); });

  add_topic(list, "issues", "The public bugs that `repro` knows", list_issues);
  add_topic(
      list, "faults", "The faults that `run --fault` can inject", list_faults);
}

} // namespace mpsgate::runner
