#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <thread>

#include "harness/core/text.h"
#include "harness/runner/cli/commands.h"
#include "harness/runner/cli/findings_to_shrink.h"
#include "harness/runner/cli/options.h"
#include "harness/runner/external/project.h"
#include "harness/runner/supervisor/interrupt.h"
#include "harness/runner/supervisor/schedule.h"
#include "harness/runner/supervisor/selection.h"

namespace mpsgate::runner {
namespace {

struct RunOptions {
  Setup setup;
  Filters filters;
  Shard shard;
  int jobs = 0; // 0 chooses by the machine
  int confirmations = Schedule().confirmations;
  double shrink_seconds = 30;
  std::string runner;
  std::filesystem::path out = "mpsgate-results";
  bool resume = false;
  ReportOptions report;
};

// One per core, as far as memory allows. A GPU gains little from more than 8.
int default_jobs() {
  constexpr long kBytesPerJob = 2L << 30;
  long memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  long cores = std::thread::hardware_concurrency();
  return static_cast<int>(
      std::clamp(std::min(cores, memory / kBytesPerJob), 1L, 8L));
}

// A device that kills the probe is as unavailable as one that fails it.
Opened probe_device(Pool& pool) {
  pool.idle()
      .suites(); // outside the try: a library that dies is a set-up error
  try {
    return pool.idle().opened();
  } catch (const WorkerDied& error) {
    auto setup = pool.setup();
    setup.device.clear();
    auto runner = Worker(setup, Host::kNative).opened().runner;
    runner.device = pool.setup().device;
    runner.simulated = is_simulator(runner.device);
    return {runner, error.what()};
  }
}

// Without a device the filters are still checked, and the suites still named.
Selection select_without_device(const RunOptions& options, Project& project) {
  auto setup = options.setup;
  setup.device.clear();
  Pool pool(setup);
  return project.select(pool);
}

Manifest describe_run(const RunOptions& options, const Opened& opened) {
  Manifest run{
      .runner = opened.runner,
      .level = kLevels.at(static_cast<std::size_t>(options.setup.plan.level)),
      .seed = options.setup.plan.seed,
      .shard = options.shard,
      .filters = options.filters,
      .commit = options.report.commit,
      .faults = options.setup.faults,
      .unavailable = opened.unavailable,
      .rerun = rerun_words(options.setup)};
  run.runner.name =
      options.runner.empty() ? options.setup.device : options.runner;
  if (!options.report.config.empty()) {
    run.rerun.insert(run.rerun.end(), {"--config", options.report.config});
  }
  return run;
}

// A misspelt runner would count as a local run, and escape its requirements.
void require_declared(const std::string& runner, const Config& config) {
  std::vector<std::string> names;
  std::ranges::transform(
      config.runners, std::back_inserter(names), &DeclaredRunner::name);
  if (!runner.empty() && config.find_runner(runner) == nullptr &&
      !did_you_mean(runner, names).empty()) {
    throw unknown_name("runner", runner, names);
  }
}

int run(const RunOptions& options) {
  auto report = options.report;
  require_declared(options.runner, load_config(report.config));
  report.folders = {options.out};
  report.out = options.out;
  report.own_run = true;
  check_report_inputs(report);
  catch_interrupts();
  int jobs = options.jobs > 0 ? options.jobs : default_jobs();
  if (!options.filters.cases.empty()) {
    jobs = std::min<int>(jobs, options.filters.cases.size());
  }
  auto pool = std::make_unique<Pool>(options.setup);
  pool->warm_up(jobs);
  auto manifest = describe_run(options, probe_device(*pool));
  bool available = manifest.unavailable.empty();
  Project project(load_config(report.config), manifest);
  auto selection = available ? project.select(*pool)
                             : select_without_device(options, project);
  manifest.suites = selection.suites;

  // Only now, so that bad input leaves an earlier run's results alone.
  RunWriter writer(
      options.out, manifest,
      options.resume ? RunWriter::Start::kResume : RunWriter::Start::kFresh);
  FindingsToShrink findings(report, manifest.runner);
  if (available) {
    Schedule schedule{
        .groups = std::move(selection.groups),
        .left_out = std::move(selection.left_out),
        .shard = options.shard,
        .finished = FinishedCases(options.out),
        .jobs = jobs,
        .confirmations = options.confirmations,
        .is_known =
            [&](const auto& failure) { return findings.is_known(failure); },
        .on_failure = [&](const auto& failure) { findings.note(failure); }};
    try {
      run_schedule(schedule, *pool, writer);
    } catch (const SetupError& error) {
      // The device stopped working, and what it showed until then still counts.
      std::cerr << "mpsgate: " << error.what() << '\n';
    }
  }
  pool.reset();
  if (available) {
    project.run_own_suites(options.setup, jobs, writer);
  }
  if (options.confirmations > 0) {
    findings.shrink(options.setup, Seconds(options.shrink_seconds), writer);
  }
  writer.finish(interrupted() ? RunState::kInterrupted : RunState::kComplete);
  if (interrupted()) {
    std::cerr << "Interrupted. The same command with --resume runs the rest.\n";
  }
  const int status = write_reports(report, std::cout);
  project.throw_if_bad_input();
  return status;
}

} // namespace

void add_run_command(CLI::App& app, int& status) {
  auto options = std::make_shared<RunOptions>();
  auto& command = *app.add_subcommand(
      "run", "Run cases on a device and print the gate tables");
  add_filter_options(command, options->filters, options->shard, options->setup);
  add_device_options(command, options->setup);
  add_value(
      command, "--jobs,-j", "N", options->jobs,
      "Workers at a time (default: one per core, up to 8)")
      ->check(CLI::Range(1, 256).description(""));
  add_value(
      command, "--confirm", "N", options->confirmations,
      "Failures to rerun in a fresh worker, per op and cause")
      ->capture_default_str()
      ->check(CLI::Range(0, 1'000'000).description(""));
  add_shrink_option(command, options->shrink_seconds);
  add_value(
      command, "--runner", "NAME", options->runner,
      "This machine's name in the tables (default: the device's)");
  add_value(
      command, "--out", "DIR", options->out,
      "The folder for results and reports")
      ->capture_default_str();
  command.add_flag(
      "--resume", options->resume,
      "Keep the results in the folder and run only the other cases");
  add_report_options(command, options->report);
  command.callback([options, &status] { status = run(*options); });
}

} // namespace mpsgate::runner
