#include <fmt/format.h>

#include <climits>
#include <iostream>
#include <regex>

#include "harness/core/text.h"
#include "harness/runner/cli/options.h"
#include "harness/runner/cli/repro.h"
#include "harness/runner/external/watch.h"
#include "harness/runner/supervisor/printed.h"
#include "reports/runs/run_folder.h"
#include "reports/status.h"

namespace mpsgate::runner {

namespace {

struct Release {
  std::string version;
  Status status;
};

// Oldest first, each once.
std::vector<std::string> in_order(const std::vector<std::string>& typed) {
  const std::regex release(R"(\s*v?((\d{1,4})\.(\d{1,4})(?:\.(\d{1,4}))?)\s*)");
  std::map<std::array<int, 3>, std::string> sorted;
  for (const auto& word : typed) {
    std::smatch match;
    if (word.size() > 64 || !std::regex_match(word, match, release)) {
      throw SetupError(
          fmt::format("--across takes releases such as 2.9.0, not '{}'", word));
    }
    sorted[{
        std::stoi(match[2]), std::stoi(match[3]),
        match[4].matched ? std::stoi(match[4]) : INT_MAX}] = match[1];
  }
  std::vector<std::string> versions;
  versions.reserve(sorted.size());
  for (const auto& [numbers, version] : sorted) {
    versions.push_back(version);
  }
  return versions;
}

std::string conclusion(const std::vector<Release>& releases) {
  auto is = [](Status status) {
    return [status](const Release& each) { return each.status == status; };
  };
  auto bad = std::ranges::find_if(releases, is(Status::kFail));
  if (bad == releases.end()) {
    return std::ranges::all_of(releases, is(Status::kPass))
        ? "No release is bad."
        : "No release was seen to be bad, but not all were verified.";
  }
  auto text = "First bad release: " + bad->version;
  auto good = std::find_if(
      std::make_reverse_iterator(bad), releases.rend(), is(Status::kPass));
  if (good == releases.rend()) {
    text += " (no older one was seen green)";
  } else {
    text += fmt::format(
        " (last good: {}{})", good->version,
        good.base() == bad ? "" : "; those between are unverified");
  }
  if (auto fixed = std::find_if(bad, releases.end(), is(Status::kPass));
      fixed != releases.end()) {
    text += ". Green again in " + fixed->version;
  }
  return text + '.';
}

} // namespace

int run_across(const std::string& id, const ReproOptions& options) {
  const auto& setup = options.setup;
  std::vector<Release> releases;
  Status worst = Status::kPass;
  for (const auto& version : in_order(options.versions)) {
    std::cerr << "Setting up and running torch " << version << "...\n";
    auto outcome = run_under_release(version, id, setup, options.out);
    auto status = status_of(outcome.verdict);
    releases.push_back({version, status});
    worst = worst == Status::kFail || status == Status::kPass ? worst : status;
    auto why = outcome.verdict == Verdict::kFail
        ? outcome.cause + ": " + outcome.detail
        : outcome.cause;
    auto label = status == Status::kPass ? "green"
        : status == Status::kFail        ? "red"
                                         : row_of(status).label;
    std::cout << log_line(
                     fmt::format(
                         "torch {:<8} {}{}{}", version, label,
                         why.empty() ? "" : "  ", one_line(why)))
              << '\n'
              << std::flush;
  }
  std::cout << conclusion(releases) << '\n';
  if (is_simulator(setup.device) || !setup.faults.empty()) {
    std::cout << "No hardware was verified: the runs were simulated or had "
                 "faults injected.\n";
  }
  return row_of(worst).exit_status;
}

// Only a recorded verdict is red or green. An exit status of 1 could as well be
// Python's.
Outcome run_under_release(
    const std::string& version,
    const std::string& id,
    const Setup& setup,
    const std::filesystem::path& out) {
  auto folder = out / ("torch-" + version);
  std::filesystem::remove(folder / kCasesFile);
  auto variables = child_environment();
  auto words = rerun_words(setup);
  words.erase(words.begin(), std::ranges::find(words, "run"));
  words.insert(
      words.begin(),
      {variables["MPSGATE_PYTHON"], "-m", "mpsgate", "--torch", version});
  words.insert(words.end(), {"--case", id, "--confirm", "0", "--out", folder});
  // The launcher may first have to install the release and build against it.
  constexpr Seconds kLongestRun{2 * 3600};
  auto ending = watch_command(
      {words, environment_of(variables)}, std::filesystem::current_path(), {},
      kLongestRun);
  auto outcome = Outcome::skip(last_line(ending.death.detail));
  read_cases(folder / kCasesFile, [&](const CaseResult& result) {
    outcome = result.outcome;
  });
  return outcome;
}

} // namespace mpsgate::runner
