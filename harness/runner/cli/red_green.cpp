#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>
#include <map>

#include "harness/runner/cli/repro.h"
#include "harness/runner/supervisor/pool.h"
#include "reports/status.h"

namespace mpsgate::runner {
namespace {

// One run of a case.
struct Step {
  std::string label;
  std::string source;
  Outcome outcome;
};

// The runs of one issue, and what they showed together.
struct Demonstration {
  std::vector<Step> steps;
  Status status = Status::kPass;
  std::string problem; // for the worst status
  bool in_the_tree = false; // PyTorch's own backend gave the red run

  // A failure outweighs an unverified run, and that an omitted one.
  void note(Status found, std::string why) {
    static_assert(
        Status::kFail < Status::kUnverified &&
        Status::kUnverified < Status::kSkip);
    if (status == Status::kPass || found < status) {
      status = found;
      problem = std::move(why);
    }
  }
};

std::string describe(const Outcome& outcome) {
  auto text = std::string(row_of(outcome.verdict).label);
  for (const auto& part : {outcome.cause, outcome.detail}) {
    // The end of a crash's stderr holds its assertion.
    auto line = outcome.verdict == Verdict::kCrash
        ? last_line(part)
        : part.substr(0, part.find('\n'));
    text += line.empty() ? "" : ": " + line;
  }
  return text;
}

bool has_symptom(const Outcome& outcome, const Issue& issue) {
  return row_of(outcome.verdict).fails_gate &&
      outcome.cause == issue["red_cause"] &&
      outcome.detail.find(issue["red_text"]) != std::string::npos;
}

// Whether the launcher has that release in its cache.
bool release_is_installed(const std::string& version) {
  auto installed = "," + child_environment()["MPSGATE_RELEASES"] + ",";
  return installed.find("," + version + ",") != std::string::npos;
}

class Reproducer {
 public:
  explicit Reproducer(const ReproOptions& options) : options_(options) {}

  nlohmann::json issues() {
    auto& worker = workers_for(setup_).pool.idle();
    opened_ = worker.opened();
    return read_catalogue(worker);
  }

  std::string build() const {
    const auto& runner = opened_.runner;
    return fmt::format(
        "torch {} on {}{}", runner.torch, setup_.device,
        !runner.source.empty()
            ? " (simulated; PyTorch's code is real, Apple's is not)"
            : runner.simulated ? " (simulated)"
                               : "");
  }

  bool uses_release(const Issue& issue) const {
    return issue.has("red_release") &&
        (options_.install || release_is_installed(issue["red_release"]));
  }

  Demonstration reproduce(const Issue& issue) {
    Demonstration shown;
    if (!issue.has("green_case")) {
      shown.note(Status::kSkip, issue["omitted"]);
    } else if (!opened_.unavailable.empty()) {
      shown.note(Status::kUnverified, opened_.unavailable);
    } else if (
        issue.fields.at("large").get<bool>() &&
        std::ranges::count(setup_.allowed, Hazard::kLarge) == 0) {
      shown.note(Status::kSkip, "needs over 4 GiB (--allow large)");
    } else if (!shown_by_the_tree(issue, shown)) {
      // Green first, since the red run may cost the worker.
      expect_pass(
          {"green", build(), run(setup_, issue["green_case"])},
          "the build under test fails", shown);
      run_red(issue, shown);
      std::ranges::reverse(shown.steps);
    }
    return shown;
  }

 private:
  // The workers of one set-up.
  struct Workers {
    explicit Workers(const Setup& setup) : pool(setup) {}

    Pool pool;
    Isolated native{pool, Host::kNative};
    Isolated python{pool, Host::kPython};
  };

  Workers& workers_for(const Setup& setup) {
    return workers_
        .try_emplace({setup.device, setup.macos, setup.cpu_kernels}, setup)
        .first->second;
  }

  // Injected faults and broken twins run on the simulator's CPU kernels, since
  // PyTorch's own backend may have other bugs around them.
  Setup for_models() const {
    auto setup = setup_;
    setup.cpu_kernels = !opened_.runner.source.empty();
    return setup;
  }

  Outcome run(
      const Setup& setup,
      const std::string& id,
      const std::string& fault = {}) {
    Workers& workers = workers_for(setup);
    auto& isolated =
        id.starts_with("inductor/") ? workers.python : workers.native;
    isolated.worker().switch_faults(
        fault.empty() ? setup.faults : std::vector{fault});
    return isolated.run({.id = id}).outcome;
  }

  static void record(
      Step step,
      bool as_expected,
      std::string otherwise,
      Demonstration& shown) {
    if (step.outcome.verdict == Verdict::kSkip) {
      shown.note(
          Status::kUnverified,
          fmt::format("{} was {}", step.label, describe(step.outcome)));
    } else if (!as_expected) {
      shown.note(Status::kFail, std::move(otherwise));
    }
    shown.steps.push_back(std::move(step));
  }

  static void expect_pass(
      const Step& step,
      const std::string& otherwise,
      Demonstration& shown) {
    record(
        step, step.outcome.verdict == Verdict::kPass,
        otherwise + ": " + describe(step.outcome), shown);
  }

  // Under --source, a bug that the tree has needs no fault. Green then comes
  // from the simulator's CPU kernels, which shows that the case can pass.
  bool shown_by_the_tree(const Issue& issue, Demonstration& shown) {
    const Runner& runner = opened_.runner;
    if (runner.source.empty() || !setup_.faults.empty()) {
      return false;
    }
    auto setup = setup_;
    auto red = run(setup, issue["green_case"]);
    auto os = runner.os;
    // Each macOS takes other paths through the backend.
    if (red.verdict == Verdict::kPass && setup.macos.empty() &&
        !child_environment().contains("MPSGATE_MACOS")) {
      setup.macos = "14";
      os = "macOS 14.7";
      red = run(setup, issue["green_case"]);
    }
    // Only the cause is compared: red_text is the fault's, not the real bug's.
    if (!row_of(red.verdict).fails_gate || red.cause != issue["red_cause"]) {
      return false;
    }
    shown.in_the_tree = true;
    shown.steps.push_back(
        {"red", fmt::format("the backend of {}, as on {}", runner.source, os),
         red});
    expect_pass(
        {"green", "the simulator's CPU kernels",
         run(for_models(), issue["green_case"])},
        "the CPU's kernels fail too", shown);
    return true;
  }

  void run_red(const Issue& issue, Demonstration& shown) {
    if (issue.has("control_case")) {
      expect_pass(
          {"control", "the same fault, just outside the report's condition",
           run(for_models(), issue["control_case"], issue["fault"])},
          "the control fails", shown);
    }
    Step red{"red"};
    if (uses_release(issue)) {
      auto setup = setup_;
      setup.faults.clear();
      red.source = fmt::format("torch {} itself", issue["red_release"]);
      red.outcome = run_under_release(
          issue["red_release"], issue["green_case"], setup, options_.out);
    } else if (issue.has("fault")) {
      red.source = "an injected fault that models the report";
      red.outcome = run(for_models(), issue["green_case"], issue["fault"]);
    } else if (issue.has("twin_chip") && opened_.runner.simulated) {
      auto setup = for_models();
      setup.device = "sim:" + issue["twin_chip"];
      red.source = fmt::format(
          "the broken twin {} on {}", issue["twin_case"], setup.device);
      red.outcome = run(setup, issue["twin_case"]);
    } else if (issue.has("twin_case")) {
      red.source = "the broken twin " + issue["twin_case"];
      red.outcome = run(for_models(), issue["twin_case"]);
    } else {
      shown.note(Status::kSkip, issue["omitted"]);
      return;
    }
    record(
        red, has_symptom(red.outcome, issue),
        fmt::format(
            "red should show {} '{}', and was {}", issue["red_cause"],
            issue["red_text"], describe(red.outcome)),
        shown);
  }

  const ReproOptions& options_;
  const Setup& setup_ = options_.setup;
  // By device, macOS version, and whether they run CPU kernels.
  std::map<std::tuple<std::string, std::string, bool>, Workers> workers_;
  Opened opened_;
};

std::string_view repro_label(Status status) {
  return status == Status::kPass ? "OK" : row_of(status).label;
}

void print_field(std::string_view name, std::string_view text) {
  if (!text.empty()) {
    std::cout << fmt::format("{:<9} {}\n", name, text);
  }
}

} // namespace

nlohmann::json read_catalogue(Worker& worker) {
  return nlohmann::json::parse(
      worker.ask(Question::kDescription, "regressions").at(0));
}

int repro_issue(const Thread& thread, const ReproOptions& options) {
  Reproducer reproducer(options);
  const auto issue = find_issue(reproducer.issues(), thread);
  std::cout << issue["name"] << ": " << issue["summary"] << '\n';
  print_field("link", link_of(issue));
  print_field("releases", issue["releases"]);
  print_field("chips", issue["chips"]);
  print_field("case", issue["green_case"]);
  std::cout
      << std::endl; // NOLINT(performance-avoid-endl): the runs take a while

  auto shown = reproducer.reproduce(issue);
  for (const auto& step : shown.steps) {
    print_field(step.label, step.source);
    print_field("", describe(step.outcome));
  }
  if (issue.has("red_release") && !reproducer.uses_release(issue)) {
    print_field(
        "note",
        fmt::format(
            "torch {} itself shows this bug; --install fetches it for the red "
            "run",
            issue["red_release"]));
  }
  std::cout << fmt::format(
      "{}{}: {}\n", shown.steps.empty() ? "" : "\n", repro_label(shown.status),
      shown.status != Status::kPass ? shown.problem
          : shown.in_the_tree
          ? "this tree has the bug; simulated, with PyTorch's code real and "
            "Apple's not"
          : "red for the report's reason, and green on the build under test");
  return row_of(shown.status).exit_status;
}

int repro_all_issues(const ReproOptions& options) {
  Reproducer reproducer(options);
  std::map<Status, int> counts;
  for (const auto& entry : reproducer.issues()) {
    const Issue issue{.fields = entry};
    auto shown = reproducer.reproduce(issue);
    ++counts[shown.status];
    auto note = shown.status == Status::kPass
        ? fmt::format(
              "red by {} ({}), green",
              shown.in_the_tree ? "the tree itself"
                  : reproducer.uses_release(issue)
                  ? "torch " + issue["red_release"]
                  : !issue.has("fault") ? "twin"
                                        : "fault",
              issue["red_cause"])
        : shown.problem;
    std::cout << fmt::format(
                     "{:<10} {:<15} {}\n", repro_label(shown.status),
                     issue["name"], note)
              << std::flush;
  }
  std::cout << fmt::format(
      "\n{}: {} red and green, {} failed, {} unverified, {} skipped by name\n",
      reproducer.build(), counts[Status::kPass], counts[Status::kFail],
      counts[Status::kUnverified], counts[Status::kSkip]);
  if (counts[Status::kFail] > 0) {
    return kExitFailed;
  }
  return counts[Status::kUnverified] > 0 ? kExitUnverified : kExitPassed;
}

} // namespace mpsgate::runner
