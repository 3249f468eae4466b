#include <fmt/format.h>

#include <iostream>

#include "harness/core/setup.h"
#include "harness/core/text.h"
#include "harness/runner/cli/commands.h"
#include "harness/runner/supervisor/interrupt.h"

namespace mpsgate::runner {
namespace {

// The error for a word that no command or option took.
SetupError unknown_word(const CLI::App& app) {
  const CLI::App* last = &app;
  while (last->remaining().empty() && !last->get_subcommands().empty()) {
    last = last->get_subcommands().front();
  }
  auto word = last->remaining().at(0);
  std::vector<std::string> known;
  if (word.starts_with('-')) {
    for (const auto* option : last->get_options()) {
      for (const auto& name : option->get_lnames()) {
        known.push_back("--" + name);
      }
    }
    return unknown_name(
        "option", word.substr(0, word.find('=')), known, "--help lists them");
  }
  for (const auto* command : last->get_subcommands({})) {
    known.push_back(command->get_name());
  }
  if (known.empty()) {
    return SetupError(
        fmt::format(
            "unexpected '{}'; separate the names of a list with commas", word));
  }
  return unknown_name("command", word, known, "--help lists them");
}

int run_command(int argc, char** argv) {
  CLI::App app("Checks that MPS computes what the CPU computes.", "mpsgate");
  app.set_version_flag("--version", "mpsgate " MPSGATE_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "The launcher also takes:\n"
      "  --torch VERSION, --python PATH  before a command: the torch under "
      "test\n"
      "  --source TREE                   before a command: PyTorch's own "
      "backend,\n"
      "                                  from a checkout, a tarball or debian\n"
      "  python ARGS                     that torch's Python, with mpsgate in "
      "it\n"
      "  check-extension                 check the ops of an extension\n"
      "  gtest ARGS                      the written-out suites as GoogleTest "
      "tests\n"
      "  test                            the project's own tests and "
      "linters\n\n"
      "Exit status: 0 passed, 1 failed, 2 bad usage or set-up, 3 unverified.");
  int status = kExitPassed;
  add_run_command(app, status);
  add_report_commands(app, status);
  add_list_command(app);
  add_repro_command(app, status);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ExtrasError&) {
    throw unknown_word(app);
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kExitUsage;
  }
  return status;
}

} // namespace
} // namespace mpsgate::runner

int main(int argc, char** argv) {
  using namespace mpsgate::runner;
  try {
    return run_command(argc, argv);
  } catch (const Interrupted&) {
    std::cerr << "mpsgate: interrupted\n";
    return kExitUnverified;
  } catch (const std::bad_alloc&) {
    std::cerr << "mpsgate: out of memory\n";
    return kExitUsage;
  } catch (const std::exception& error) {
    std::cerr << "mpsgate: " << log_line(one_line(error.what(), 4000)) << '\n';
    return kExitUsage;
  }
}
