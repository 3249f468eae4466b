#include <fmt/format.h>

#include <iostream>

#include "harness/core/issue.h"
#include "harness/core/shard.h"
#include "harness/core/text.h"
#include "harness/runner/cli/commands.h"
#include "harness/runner/cli/options.h"
#include "harness/runner/external/discover.h"
#include "harness/runner/supervisor/selection.h"

namespace mpsgate::runner {
namespace {

struct ListOptions {
  Setup setup;
  Filters filters;
  Shard shard;
};

void list_suites(const Setup& setup) {
  Worker worker(setup, Host::kNative);
  for (const auto& suite : known_suites(worker)) {
    std::cout << fmt::format("{:<12} {}\n", suite.name, suite.summary);
  }
  const auto config = load_config();
  for (const auto& suite : discover_suites(config)) {
    std::cout << fmt::format(
        "{:<12} your own, from {}\n", one_line(suite.name),
        suite.declared->place);
  }
}

void list_cases(const ListOptions& options) {
  Pool pool(options.setup);
  auto selection = select(options.filters, pool);
  for (const auto& [source, host] : selection.groups) {
    for (const auto& id : pool.idle(host).list(source).ids) {
      if (in_shard(id, options.shard)) {
        std::cout << id << '\n';
      }
    }
  }
}

void print_issues(const nlohmann::json& entries) {
  std::string mechanism;
  for (const auto& entry : entries) {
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

void print_faults(const nlohmann::json& faults) {
  for (const auto& fault : faults) {
    std::cout << fmt::format(
        "{:<17} {}\n", fault.value("name", ""), fault.value("summary", ""));
  }
}

// For a topic that a worker describes in JSON.
void add_topic(
    CLI::App& topic,
    const Ask& ask,
    void (*print)(const nlohmann::json&)) {
  const auto* as_json = topic.add_flag("--json", "Print every field, as JSON");
  topic.callback([=] {
    auto entries = nlohmann::json::parse(
        Worker({}, Host::kNative).ask(ask.question, ask.suite).at(0));
    if (as_json->count() > 0) {
      std::cout << entries.dump(2) << '\n';
    } else {
      print(entries);
    }
  });
}

} // namespace

void add_list_command(CLI::App& app) {
  auto options = std::make_shared<ListOptions>();
  auto& list = *app.add_subcommand(
      "list", "List the suites (the default), ops or cases");
  list.require_subcommand(0, 1);
  list.callback([&list, options] {
    if (list.get_subcommands().empty()) {
      list_suites(options->setup);
    }
  });

  auto& suites =
      *list.add_subcommand("suites", "Each suite and what it checks");
  add_load_option(suites, options->setup);
  suites.callback([options] { list_suites(options->setup); });

  list.add_subcommand("ops", "Each op and how it is covered")
      ->callback([options] {
        std::cout << Worker(options->setup, Host::kNative)
                         .ask(Question::kDescription, "ops")
                         .at(0);
      });

  auto& cases =
      *list.add_subcommand("cases", "The id of each case that `run` would run");
  add_filter_options(cases, options->filters, options->shard, options->setup);
  add_seed_option(cases, options->setup);
  add_load_option(cases, options->setup);
  cases.callback([options] { list_cases(*options); });

  add_topic(
      *list.add_subcommand("issues", "The public bugs that `repro` knows"),
      {Question::kDescription, "regressions"}, print_issues);
  add_topic(
      *list.add_subcommand(
          "faults", "The faults that `run --fault` can inject"),
      {Question::kFaults}, print_faults);
}

} // namespace mpsgate::runner
