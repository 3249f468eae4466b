#include "harness/runner/cli/release_run.h"

#include <fmt/format.h>

#include "harness/runner/cli/options.h"
#include "harness/runner/external/watch.h"
#include "harness/runner/supervisor/printed.h"
#include "reports/run_folder.h"

namespace mpsgate::runner {
namespace {

// The launcher may first have to install the release and build against it.
constexpr Seconds kLongestRun{2 * 3600};

Command launch_for(
    const std::string& version,
    const std::string& id,
    const Setup& setup,
    const std::filesystem::path& folder) {
  auto variables = child_environment();
  Command command{
      {variables["MPSGATE_PYTHON"], "-m", "mpsgate", "--torch", version}};
  auto words = rerun_words(setup);
  words.insert(words.end(), {"--case", id, "--confirm", "0", "--out", folder});
  command.words.insert(
      command.words.end(), std::ranges::find(words, "run"), words.end());
  for (const auto& [name, value] : variables) {
    command.environment.push_back(fmt::format("{}={}", name, value));
  }
  return command;
}

} // namespace

// Only a recorded verdict is red or green. An exit status of 1 could as well be
// Python's.
Outcome run_under_release(
    const std::string& version,
    const std::string& id,
    const Setup& setup,
    const std::filesystem::path& out) {
  auto folder = out / ("torch-" + version);
  std::filesystem::remove(folder / kCasesFile);
  auto ending = watch_command(
      launch_for(version, id, setup, folder), std::filesystem::current_path(),
      {}, kLongestRun);
  auto outcome = Outcome::skip(last_line(ending.death.detail));
  read_cases(folder / kCasesFile, [&](const CaseResult& result) {
    outcome = result.outcome;
  });
  return outcome;
}

bool release_is_installed(const std::string& version) {
  auto installed = "," + child_environment()["MPSGATE_RELEASES"] + ",";
  return installed.find("," + version + ",") != std::string::npos;
}

} // namespace mpsgate::runner
