#include "reports/config/config.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/core/files.h"
#include "reports/config/settings.h"
#include "reports/runs/manifest.h"

namespace mpsgate::reports {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kConfigFile = "mpsgate.toml";
constexpr std::string_view kKnownFile = "mpsgate-known.toml";

// Relative to the working folder, so that messages stay short.
fs::path find_root() {
  fs::path relative;
  for (auto folder = fs::current_path();; folder = folder.parent_path()) {
    std::error_code unreadable;
    if (fs::exists(folder / kConfigFile, unreadable) ||
        fs::exists(folder / kKnownFile, unreadable)) {
      return relative;
    }
    if (fs::exists(folder / ".git", unreadable) ||
        folder == folder.root_path()) {
      return {};
    }
    relative /= "..";
  }
}

std::vector<Setting> members_of(const Setting& parent, const std::string& key) {
  const auto table = parent.find(key);
  return table ? table->members() : std::vector<Setting>{};
}

DeclaredRunner runner_from(const Setting& table) {
  table.allow_only(
      {"device", "chip", "virtual", "verifies", "except", "level", "may_skip",
       "optional"});
  DeclaredRunner runner{.name = table.key(), .place = table.place()};
  table.read("device", runner.device);
  table.read("chip", runner.chip);
  table.read("virtual", runner.is_virtual);
  table.read("verifies", runner.verifies);
  table.read("except", runner.except);
  table.read("level", runner.level);
  if (rank_of_level(runner.level) < 0) {
    table.require("level").refuse(
        R"('level' must be "smoke", "quick" or "full")");
  }
  table.read("may_skip", runner.may_skip);
  if (runner.may_skip > 1) {
    table.require("may_skip")
        .refuse("'may_skip' is a share of the cases, from 0 to 1");
  }
  table.read("optional", runner.optional);
  return runner;
}

// Whether the command is one call of pytest, to which options can be added.
bool is_plain_pytest(const DeclaredSuite& suite) {
  const auto line = fmt::format(" {} ", fmt::join(suite.command, " "));
  return (line.find(" pytest ") != line.npos ||
          line.find("/pytest ") != line.npos) &&
      line.find("{junit}") == line.npos &&
      (!suite.through_shell || line.find_first_of("|;&<>#\n") == line.npos);
}

Framework framework_from(const Setting& table, const DeclaredSuite& suite) {
  const auto setting = table.find("framework");
  if (!setting) {
    if (!suite.command.empty()) {
      return is_plain_pytest(suite) && !table.find("junit") ? Framework::kPytest
                                                            : Framework::kJunit;
    }
    if (std::ranges::all_of(suite.files, [](const auto& glob) {
          return glob.ends_with(".py");
        })) {
      return Framework::kPytest;
    }
    table.refuse(
        R"(say how to run these files: framework = "gtest", or a command)");
  }
  const std::map<std::string, Framework> frameworks{
      {"junit", Framework::kJunit},
      {"pytest", Framework::kPytest},
      {"gtest", Framework::kGoogleTest}};
  const auto found = frameworks.find(setting->text());
  if (found == frameworks.end()) {
    setting->refuse(R"('framework' must be "pytest", "gtest" or "junit")");
  }
  return found->second;
}

DeclaredSuite suite_from(const Setting& table) {
  table.allow_only(
      {"command", "files", "framework", "junit", "timeout", "serial", "env"});
  DeclaredSuite suite{.name = table.key(), .place = table.place()};
  if (suite.name.empty()) {
    table.refuse("a suite needs a name");
  }
  table.read("command", suite.command);
  const auto command = table.find("command");
  suite.through_shell = command && command->is_text();
  table.read("files", suite.files);
  if (suite.command.empty() && suite.files.empty()) {
    table.refuse(
        fmt::format("the suite '{}' needs 'command' or 'files'", suite.name));
  }
  suite.framework = framework_from(table, suite);
  if (suite.framework == Framework::kJunit && suite.command.empty()) {
    table.refuse(R"(framework = "junit" needs a 'command')");
  }
  table.read("junit", suite.junit);
  if (!suite.junit.empty() && suite.framework != Framework::kJunit) {
    table.require("junit").refuse("pytest and gtest suites need no 'junit'");
  }
  table.read("timeout", suite.timeout);
  table.read("serial", suite.serial);
  for (const auto& variable : members_of(table, "env")) {
    suite.env[variable.key()] = variable.text();
  }
  return suite;
}

} // namespace

const DeclaredRunner* Config::find_runner(std::string_view name) const {
  const auto found = std::ranges::find(runners, name, &DeclaredRunner::name);
  return found == runners.end() ? nullptr : &*found;
}

const LocalOnly* Config::find_local_only(std::string_view suite) const {
  const auto found = std::ranges::find_if(local_only, [&](const auto& entry) {
    return entry.suites.matches(suite);
  });
  return found == local_only.end() ? nullptr : &*found;
}

bool Config::must_verify(const DeclaredRunner& runner, std::string_view suite)
    const {
  const bool is_local = find_local_only(suite) != nullptr;
  return !any_matches(runner.except, suite) &&
      std::ranges::any_of(runner.verifies, [&](const Wildcard& pattern) {
        return pattern.matches(suite) && (!is_local || pattern.literal());
      });
}

Config load_config(const fs::path& file) {
  const auto root = file.empty() ? find_root() : file.parent_path();
  Config config{
      .root = root.empty() ? "." : root, .known_failures = root / kKnownFile};
  if (file.empty() && !fs::exists(root / kConfigFile)) {
    return config;
  }
  const auto path = file.empty() ? root / kConfigFile : file;
  const auto settings =
      Setting::parse(read_file(path, kMaxSettingsBytes), path.string());
  settings.allow_only({"runners", "local_only", "suites", "known_failures"});
  if (const auto known = settings.find("known_failures")) {
    config.known_failures = root / known->text();
  }
  for (const auto& table : members_of(settings, "runners")) {
    config.runners.push_back(runner_from(table));
  }
  for (const auto& entry : members_of(settings, "local_only")) {
    if (!entry.is_text() || entry.text().empty()) {
      entry.refuse(R"(write a local-only suite as "NAME" = "the reason")");
    }
    config.local_only.push_back(
        {Wildcard(entry.key()), entry.text(), entry.place()});
  }
  for (const auto& table : members_of(settings, "suites")) {
    config.suites.push_back(suite_from(table));
  }
  return config;
}

} // namespace mpsgate::reports
