#include "reports/runs/manifest.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "harness/core/files.h"
#include "reports/messages.h"
#include "reports/runs/run_folder.h"

namespace mpsgate::reports {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<std::string_view, 3> kStates{
    "running", "interrupted", "complete"};

// The facts that are stored of every runner, for both reading and writing.
void each_fact(auto& runner, const auto& visit) {
  visit("name", runner.name);
  visit("device", runner.device);
  visit("chip", runner.chip);
  visit("gpu_family", runner.gpu_family);
  visit("os", runner.os);
  visit("torch", runner.torch);
  visit("virtual", runner.is_virtual);
  visit("simulated", runner.simulated);
}

Manifest manifest_from(const nlohmann::json& json) {
  if (json.at("format") != 1) {
    throw std::invalid_argument("its format is not 1");
  }
  Manifest run;
  const auto& runner = json.at("runner");
  each_fact(run.runner, [&](auto key, auto& to) { runner.at(key).get_to(to); });
  run.runner.source = runner.value("source", "");
  run.runner.build = json.value("build", "");
  json.at("level").get_to(run.level);
  json.at("seed").get_to(run.seed);
  run.shard = {json.at("shard").at("index"), json.at("shard").at("count")};
  if (!is_valid(run.shard)) {
    throw std::invalid_argument("its shard is out of range");
  }
  const auto& filters = json.at("filters");
  filters.at("suites").get_to(run.filters.suites);
  filters.at("ops").get_to(run.filters.ops);
  filters.at("dtypes").get_to(run.filters.dtypes);
  filters.at("cases").get_to(run.filters.cases);
  json.at("commit").get_to(run.commit);
  json.at("faults").get_to(run.faults);
  for (const auto& suite : json.at("suites")) {
    run.suites.push_back(
        {suite.at("name"), suite.at("not_run"), suite.value("shard", 0)});
  }
  json.at("unavailable").get_to(run.unavailable);
  json.at("rerun").get_to(run.rerun);
  const auto state =
      std::ranges::find(kStates, json.at("state").get<std::string>());
  if (state == kStates.end()) {
    throw std::invalid_argument("its state is unknown");
  }
  run.state = static_cast<RunState>(state - kStates.begin());
  json.at("cases").get_to(run.cases);
  json.at("seconds").get_to(run.seconds);
  return run;
}

struct Differences {
  std::vector<std::string> parts;

  template <class Fact>
  void compare(const char* what, const Fact& own, const Fact& its) {
    const auto shown = [](const Fact& fact) {
      const auto text = fmt::format("{}", fact);
      return text.empty() ? "(none)" : text;
    };
    if (own != its) {
      add_line(parts, "{} {}, not {}", what, shown(own), shown(its));
    }
  }

  std::string text() const {
    return fmt::to_string(fmt::join(parts, "; "));
  }
};

} // namespace

int rank_of_level(const std::string& level) {
  const auto found = std::ranges::find(kLevels, level);
  return found == kLevels.end() ? -1
                                : static_cast<int>(found - kLevels.begin());
}

Json to_json(const Runner& runner) {
  Json json;
  each_fact(runner, [&](auto key, const auto& fact) { json[key] = fact; });
  if (!runner.source.empty()) {
    json["source"] = runner.source;
  }
  return json;
}

void write_manifest(const std::filesystem::path& folder, const Manifest& run) {
  Json suites = Json::array();
  for (const auto& suite : run.suites) {
    suites.push_back(
        {{"name", suite.name},
         {"not_run", suite.not_run},
         {"shard", suite.shard}});
  }
  const Json json{
      {"format", 1},
      {"state", kStates.at(static_cast<std::size_t>(run.state))},
      {"cases", run.cases},
      {"seconds", run.seconds},
      {"runner", to_json(run.runner)},
      {"unavailable", run.unavailable},
      {"level", run.level},
      {"seed", run.seed},
      {"shard", {{"index", run.shard.index}, {"count", run.shard.count}}},
      {"commit", run.commit},
      {"build", run.runner.build},
      {"filters",
       {{"suites", run.filters.suites},
        {"ops", run.filters.ops},
        {"dtypes", run.filters.dtypes},
        {"cases", run.filters.cases}}},
      {"faults", run.faults},
      {"rerun", run.rerun},
      {"suites", suites}};
  replace_file(folder / kManifestFile, dump_json(json, 2) + '\n');
}

Manifest read_manifest(const std::filesystem::path& folder) {
  const auto path = folder / kManifestFile;
  const auto json = read_json(path);
  try {
    return manifest_from(json);
  } catch (const std::exception& error) {
    throw damaged(path, error.what());
  }
}

std::string other_machine(const Manifest& run, const Manifest& other) {
  Differences found;
  found.compare("device", run.runner.device, other.runner.device);
  found.compare("simulated", run.runner.simulated, other.runner.simulated);
  found.compare("source", run.runner.source, other.runner.source);
  if (!run.runner.source.empty()) {
    found.compare("os", run.runner.os, other.runner.os);
  }
  found.compare("faults", run.faults, other.faults);
  // A run whose device did not work has no chip or torch to compare.
  if (run.unavailable.empty() && other.unavailable.empty()) {
    found.compare("torch", run.runner.torch, other.runner.torch);
    found.compare("chip", run.runner.chip, other.runner.chip);
    found.compare("virtual", run.runner.is_virtual, other.runner.is_virtual);
  }
  return found.text();
}

std::string mismatch(const Manifest& run, const Manifest& other) {
  Differences found;
  found.compare("seed", run.seed, other.seed);
  found.compare("commit", run.commit, other.commit);
  found.compare("level", run.level, other.level);
  found.compare("shard count", run.shard.count, other.shard.count);
  if (auto machine = other_machine(run, other); !machine.empty()) {
    found.parts.push_back(std::move(machine));
  }
  if (run.filters != other.filters) {
    found.parts.emplace_back("other filters");
  }
  return found.text();
}

} // namespace mpsgate::reports
