#include "harness/runner/cli/red_green.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "harness/runner/cli/release_run.h"
#include "harness/runner/supervisor/isolated.h"
#include "harness/runner/supervisor/launch.h"
#include "reports/report.h"

namespace mpsgate::runner {
namespace {

// From best to worst.
enum class Standing : std::uint8_t { kShown, kLeftOut, kUnverified, kWrong };

// One run of a case.
struct Step {
  std::string label;
  std::string source;
  Outcome outcome;
};

struct Demonstration {
  std::vector<Step> steps;
  Standing standing = Standing::kShown;
  std::string problem; // for the worst standing
  bool in_the_tree = false; // PyTorch's own backend gave the red run

  void note(Standing found, std::string why) {
    if (found > standing) {
      standing = found;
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

Host host_of(const std::string& id) {
  return id.starts_with("inductor/") ? Host::kPython : Host::kNative;
}

class Reproducer {
 public:
  Reproducer(Setup setup, Releases releases)
      : setup_(std::move(setup)), releases_(std::move(releases)) {}

  nlohmann::json issues() {
    Pool& pool = workers_for(setup_).pool;
    auto worker = pool.take(Host::kNative);
    auto issues = read_catalogue(*worker);
    opened_ = worker->opened();
    pool.give_back(std::move(worker));
    return issues;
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
        (releases_.install || release_is_installed(issue["red_release"]));
  }

  Demonstration reproduce(const Issue& issue) {
    Demonstration finding;
    if (!issue.has("green_case")) {
      finding.note(Standing::kLeftOut, issue["omitted"]);
    } else if (!opened_.unavailable.empty()) {
      finding.note(Standing::kUnverified, opened_.unavailable);
    } else if (
        issue.fields.at("large").get<bool>() &&
        std::ranges::count(setup_.allowed, Hazard::kLarge) == 0) {
      finding.note(Standing::kLeftOut, "needs over 4 GiB (--allow large)");
    } else if (!shown_by_the_tree(issue, finding)) {
      // Green first, since the red run may cost the worker.
      run_green(issue, finding);
      run_red(issue, finding);
      std::ranges::reverse(finding.steps);
    }
    return finding;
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

  // A model of a bug runs on CPU kernels, since a tree may have other bugs
  // around it.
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
        host_of(id) == Host::kPython ? workers.python : workers.native;
    auto faults = setup.faults;
    if (!fault.empty()) {
      faults = {fault};
    }
    isolated.worker().switch_faults(faults);
    return isolated.run({.id = id}).outcome;
  }

  static void record(
      Step step,
      bool as_expected,
      std::string otherwise,
      Demonstration& finding) {
    if (step.outcome.verdict == Verdict::kSkip) {
      finding.note(
          Standing::kUnverified,
          fmt::format("{} was {}", step.label, describe(step.outcome)));
    } else if (!as_expected) {
      finding.note(Standing::kWrong, std::move(otherwise));
    }
    finding.steps.push_back(std::move(step));
  }

  // Under --source, a bug that the tree has needs no model. Green then comes
  // from the simulator's CPU kernels, which shows that the case can pass.
  bool shown_by_the_tree(const Issue& issue, Demonstration& finding) {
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
    // A model's wrong numbers or wording need not be the real bug's.
    if (!row_of(red.verdict).fails_gate || red.cause != issue["red_cause"]) {
      return false;
    }
    finding.in_the_tree = true;
    finding.steps.push_back(
        {"red", fmt::format("the backend of {}, as on {}", runner.source, os),
         red});
    auto green = run(for_models(), issue["green_case"]);
    record(
        {"green", "the simulator's CPU kernels", green},
        green.verdict == Verdict::kPass,
        "the CPU's kernels fail too: " + describe(green), finding);
    return true;
  }

  void run_green(const Issue& issue, Demonstration& finding) {
    auto green = run(setup_, issue["green_case"]);
    record(
        {"green", build(), green}, green.verdict == Verdict::kPass,
        "the build under test fails: " + describe(green), finding);
  }

  void run_red(const Issue& issue, Demonstration& finding) {
    if (issue.has("control_case")) {
      auto control = run(for_models(), issue["control_case"], issue["fault"]);
      record(
          {"control", "the same fault, just outside the report's condition",
           control},
          control.verdict == Verdict::kPass,
          "the control fails: " + describe(control), finding);
    }
    Step red{"red"};
    if (uses_release(issue)) {
      auto setup = setup_;
      setup.faults.clear();
      red.source = fmt::format("torch {} itself", issue["red_release"]);
      red.outcome = run_under_release(
          issue["red_release"], issue["green_case"], setup, releases_.folder);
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
      finding.note(Standing::kLeftOut, issue["omitted"]);
      return;
    }
    record(
        red, has_symptom(red.outcome, issue),
        fmt::format(
            "red should show {} '{}', and was {}", issue["red_cause"],
            issue["red_text"], describe(red.outcome)),
        finding);
  }

  Setup setup_;
  Releases releases_;
  // By device, macOS version, and whether they run CPU kernels.
  std::map<std::tuple<std::string, std::string, bool>, Workers> workers_;
  Opened opened_;
};

std::string_view label_of(Standing standing) {
  constexpr std::array kLabels{"OK", "SKIP", "UNVERIFIED", "FAIL"};
  return kLabels.at(static_cast<std::size_t>(standing));
}

int status_of(Standing standing) {
  constexpr std::array kStatuses{
      kExitPassed, kExitUnverified, kExitUnverified, kExitFailed};
  return kStatuses.at(static_cast<std::size_t>(standing));
}

void print_field(
    std::ostream& out,
    std::string_view name,
    std::string_view text) {
  if (!text.empty()) {
    out << fmt::format("{:<9} {}\n", name, text);
  }
}

} // namespace

nlohmann::json read_catalogue(Worker& worker) {
  return nlohmann::json::parse(
      worker.ask(Topic::kDescription, "regressions").at(0));
}

int repro_issue(
    const Thread& thread,
    const Setup& setup,
    const Releases& releases,
    std::ostream& out) {
  Reproducer reproducer(setup, releases);
  const auto issue = find_issue(reproducer.issues(), thread);
  out << issue["name"] << ": " << issue["summary"] << '\n';
  print_field(out, "link", link_of(issue));
  print_field(out, "releases", issue["releases"]);
  print_field(out, "chips", issue["chips"]);
  print_field(out, "case", issue["green_case"]);
  out << std::endl; // NOLINT(performance-avoid-endl): the runs take a while

  auto finding = reproducer.reproduce(issue);
  for (const auto& step : finding.steps) {
    print_field(out, step.label, step.source);
    print_field(out, "", describe(step.outcome));
  }
  if (issue.has("red_release") && !reproducer.uses_release(issue)) {
    print_field(
        out, "note",
        fmt::format(
            "torch {} itself shows this bug; --install fetches it for the red "
            "run",
            issue["red_release"]));
  }
  out << fmt::format(
      "{}{}: {}\n", finding.steps.empty() ? "" : "\n",
      label_of(finding.standing),
      finding.standing != Standing::kShown ? finding.problem
          : finding.in_the_tree
          ? "this tree has the bug; simulated, with PyTorch's code real and "
            "Apple's not"
          : "red for the report's reason, and green on the build under test");
  return status_of(finding.standing);
}

int repro_all_issues(
    const Setup& setup,
    const Releases& releases,
    std::ostream& out) {
  Reproducer reproducer(setup, releases);
  std::map<Standing, int> counts;
  for (const auto& entry : reproducer.issues()) {
    const Issue issue{.fields = entry};
    auto finding = reproducer.reproduce(issue);
    ++counts[finding.standing];
    auto note = finding.standing == Standing::kShown
        ? fmt::format(
              "red by {} ({}), green",
              finding.in_the_tree ? "the tree itself"
                  : reproducer.uses_release(issue)
                  ? "torch " + issue["red_release"]
                  : !issue.has("fault") ? "twin"
                                        : "fault",
              issue["red_cause"])
        : finding.problem;
    out << fmt::format(
               "{:<10} {:<15} {}\n", label_of(finding.standing), issue["name"],
               note)
        << std::flush;
  }
  out << fmt::format(
      "\n{}: {} red and green, {} failed, {} unverified, {} skipped by name\n",
      reproducer.build(), counts[Standing::kShown], counts[Standing::kWrong],
      counts[Standing::kUnverified], counts[Standing::kLeftOut]);
  if (counts[Standing::kWrong] > 0) {
    return kExitFailed;
  }
  return counts[Standing::kUnverified] > 0 ? kExitUnverified : kExitPassed;
}

} // namespace mpsgate::runner
