#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "harness/core/files.h"
#include "harness/core/text.h"
#include "harness/runner/cli/options.h"
#include "harness/runner/cli/repro.h"
#include "harness/runner/supervisor/shrinker.h"
#include "reports/status.h"

namespace mpsgate::runner {
namespace {

constexpr std::size_t kDetailLines = 20;

// Indented, so that nothing in it is read as Markdown.
std::string block(std::string_view text) {
  std::string lines;
  for (const auto& line : lines_of(text, kDetailLines)) {
    lines += "    " + line + '\n';
  }
  return lines;
}

std::string symptom(const Outcome& outcome) {
  return outcome.verdict == Verdict::kCrash
      ? fmt::format("crashes ({})", outcome.cause)
      : outcome.verdict == Verdict::kTimeout
      ? "hangs"
      : fmt::format("differs from the CPU ({})", outcome.cause);
}

std::string runner_details(const Runner& runner, const Setup& setup) {
  std::string text;
  auto add = [&](std::string_view label, const std::string& value) {
    text += value.empty() ? "" : fmt::format("{:<12}{}\n", label, value);
  };
  add("torch", runner.torch);
  add("device", setup.device + (runner.simulated ? " (simulated)" : ""));
  add("backend", runner.source);
  add("chip", runner.chip + (runner.is_virtual ? " (virtual machine)" : ""));
  add("GPU family", runner.gpu_family);
  add("OS", runner.os);
  add("faults", fmt::to_string(fmt::join(setup.faults, ", ")));
  return text;
}

std::string issue_text(
    const Reduced& found,
    const Written& scripts,
    const Runner& runner,
    const Setup& setup) {
  // The op of the call that is judged, which is the last.
  auto call = found.id.substr(found.id.find(';') + 1);
  auto text = fmt::format(
      "# `{}` on {} {}\n\n", one_line(call.substr(0, call.find('('))),
      one_line(runner.simulated ? "simulated mps" : setup.device),
      one_line(symptom(found.outcome)));
  if (!runner.source.empty() && setup.faults.empty()) {
    text += fmt::format(
        "> Seen on mpsgate's simulator, not on hardware. {}\n\n",
        one_line(what_is_real(runner)));
  } else if (runner.simulated || !setup.faults.empty()) {
    text += fmt::format(
        "> Seen {}, so this shows nothing about real hardware.\n\n",
        setup.faults.empty() ? "on mpsgate's simulator"
                             : "with faults that mpsgate injected");
  }
  if (!found.needs.empty()) {
    text += fmt::format("It fails {}.\n\n", one_line(found.needs, 1000));
  }
  text += "## To reproduce\n\n";
  if (!scripts.python.empty()) {
    text += fmt::format(
        "```python\n{}```\n\nOr, with mpsgate:\n\n", scripts.python);
  }
  auto words = rerun_words(setup);
  words.insert(words.end(), {"--case", found.id});
  text += fmt::format("    {}\n\n", printable(shell_command(words)));
  if (!found.outcome.detail.empty()) {
    text += fmt::format("## What happens\n\n{}\n", block(found.outcome.detail));
  }
  return text + "## Versions\n\n" + block(runner_details(runner, setup));
}

void say(std::string_view label, std::string_view text) {
  if (!text.empty()) {
    std::cerr << log_line(fmt::format("{:<8}{}", label, one_line(text, 4000)))
              << '\n';
  }
}

// A file of an earlier case must not be taken for this one's.
void save(const std::filesystem::path& path, const std::string& text) {
  if (text.empty()) {
    std::filesystem::remove(path);
    return;
  }
  replace_file(path, text);
  say("wrote", path.string());
}

} // namespace

int write_reproducer(const ReproOptions& options) {
  const auto& id = options.subject;
  const auto& setup = options.setup;
  if (!is_call_id(id)) {
    throw SetupError(
        fmt::format(
            "'{}' is neither an issue (163721, pytorch#163721 or its URL) nor "
            "an op case; `run --case` reruns the cases of other suites",
            id));
  }
  Shrinker shrinker(setup);
  auto [runner, unavailable] = shrinker.probe();
  if (!unavailable.empty()) {
    say("UNVERIFIED ", unavailable);
    return kExitUnverified;
  }
  auto found = shrinker.reduce(id, Seconds(options.shrink_seconds));
  const Outcome outcome = found.outcome;
  bool fails = row_of(outcome.verdict).fails_gate;
  if (!fails) {
    found.outcome = Outcome::pass();
  }
  auto scripts = shrinker.scripts(found);

  say(row_of(outcome.verdict).label,
      outcome.verdict == Verdict::kPass
          ? "it passes here, so the script is of the case as given"
          : outcome.cause);
  if (outcome.verdict != Verdict::kCrash) {
    say("found", outcome.detail);
  }
  say("needs", found.needs);
  say("shrunk", found.id == id ? "" : found.id);
  if (found.cut_short && options.shrink_seconds > 0) {
    say("note", "time ran out; a larger --shrink may find a smaller case");
  }
  say("note", scripts.omitted.empty() ? "" : "no script: " + scripts.omitted);
  create_folder(options.out);
  save(options.out / "repro.py", scripts.python);
  save(options.out / "repro_test.cpp", scripts.gtest);
  save(
      options.out / "issue.md",
      fails ? issue_text(found, scripts, runner, setup) : "");
  std::cout << scripts.python;
  return outcome.verdict == Verdict::kSkip || scripts.python.empty()
      ? kExitUnverified
      : kExitPassed;
}

} // namespace mpsgate::runner
