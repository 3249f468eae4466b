#include <fmt/format.h>

#include <climits>
#include <iostream>
#include <regex>

#include "harness/core/setup.h"
#include "harness/core/text.h"
#include "harness/runner/cli/release_run.h"
#include "harness/runner/cli/repro_case.h"
#include "reports/report.h"

namespace mpsgate::runner {
namespace {

enum class Colour : std::uint8_t { kGreen, kRed, kUnverified };

struct Release {
  std::string version;
  Colour colour = Colour::kUnverified;
  std::string why;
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

Release release_of(const std::string& version, const Outcome& outcome) {
  const auto& [verdict, cause, detail, map, error, finding] = outcome;
  return {
      version,
      verdict == Verdict::kPass        ? Colour::kGreen
          : row_of(verdict).fails_gate ? Colour::kRed
                                       : Colour::kUnverified,
      verdict == Verdict::kFail ? cause + ": " + detail : cause};
}

std::string conclusion(const std::vector<Release>& releases) {
  auto is = [](Colour colour) {
    return [colour](const Release& each) { return each.colour == colour; };
  };
  auto bad = std::ranges::find_if(releases, is(Colour::kRed));
  if (bad == releases.end()) {
    return std::ranges::all_of(releases, is(Colour::kGreen))
        ? "No release is bad."
        : "No release was seen to be bad, but not all were verified.";
  }
  auto text = "First bad release: " + bad->version;
  auto good = std::find_if(
      std::make_reverse_iterator(bad), releases.rend(), is(Colour::kGreen));
  if (good == releases.rend()) {
    text += " (no older one was seen green)";
  } else {
    text += fmt::format(
        " (last good: {}{})", good->version,
        good.base() == bad ? "" : "; those between are unverified");
  }
  if (auto fixed = std::find_if(bad, releases.end(), is(Colour::kGreen));
      fixed != releases.end()) {
    text += ". Green again in " + fixed->version;
  }
  return text + '.';
}

} // namespace

int run_across(
    const std::string& id,
    const Setup& setup,
    const CaseOptions& options) {
  constexpr std::array kLabels{"green", "red", "UNVERIFIED"};
  std::vector<Release> releases;
  for (const auto& version : in_order(options.versions)) {
    std::cerr << "Setting up and running torch " << version << "...\n";
    const auto& release = releases.emplace_back(release_of(
        version, run_under_release(version, id, setup, options.out)));
    auto line = fmt::format(
        "torch {:<8} {}{}{}", version,
        kLabels.at(static_cast<std::size_t>(release.colour)),
        release.why.empty() ? "" : "  ", one_line(release.why));
    std::cout << log_line(line) << '\n' << std::flush;
  }
  std::cout << conclusion(releases) << '\n';
  if (is_simulator(setup.device) || !setup.faults.empty()) {
    std::cout << "No hardware was verified: the runs were simulated or had "
                 "faults injected.\n";
  }
  auto count = [&](Colour colour) {
    return std::ranges::count(releases, colour, &Release::colour);
  };
  return count(Colour::kRed) > 0       ? kExitFailed
      : count(Colour::kUnverified) > 0 ? kExitUnverified
                                       : kExitPassed;
}

} // namespace mpsgate::runner
