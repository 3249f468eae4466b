#include <fmt/format.h>

#include <iostream>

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
  std::unique_ptr<Worker> worker;
  for (const auto& [source, host] : selection.groups) {
    if (!worker || worker->host() != host) {
      worker = pool.take(host);
    }
    for (const auto& id : worker->list(source).ids) {
      if (in_shard(id, options.shard)) {
        std::cout << id << '\n';
      }
    }
  }
}

} // namespace

CLI::App& add_list_command(CLI::App& app) {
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
                         .ask(Topic::kDescription, "ops")
                         .at(0);
      });

  auto& cases =
      *list.add_subcommand("cases", "The id of each case that `run` would run");
  add_filter_options(cases, options->filters, options->shard, options->setup);
  add_seed_option(cases, options->setup);
  add_load_option(cases, options->setup);
  cases.callback([options] { list_cases(*options); });
  return list;
}

} // namespace mpsgate::runner
