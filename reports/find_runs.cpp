#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>
#include <tuple>

#include "reports/merge.h"
#include "reports/run_folder.h"

namespace mpsgate::reports {
namespace {

namespace fs = std::filesystem;

// results.json is written anew from the cases, but damage to it says that the
// folder did not arrive whole.
void check_results_file(const fs::path& folder) {
  const auto path = folder / kResultsFile;
  if (!fs::exists(path)) {
    return;
  }
  try {
    const auto json = read_json(path, {"format", "totals"});
    if (!json.is_object() || !json.contains("format") || json["format"] != 1 ||
        !json.contains("totals") || !json["totals"].is_object()) {
      throw damaged(path, "it does not hold results of format 1");
    }
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(
        fmt::format("{}; delete it to have it written anew", error.what()));
  }
}

// Follows links, and looks inside runs too, so that no failure is passed over.
void collect_runs(
    const fs::path& folder,
    std::set<fs::path>& seen,
    std::vector<Run>& runs) {
  if (!seen.insert(fs::canonical(folder)).second) {
    return;
  }
  if (fs::exists(folder / kManifestFile) || fs::exists(folder / kCasesFile)) {
    runs.push_back({folder, read_manifest(folder)});
    check_results_file(folder);
  }
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.is_directory()) {
      collect_runs(entry.path(), seen, runs);
    }
  }
}

std::runtime_error no_run_in(const fs::path& folder) {
  return std::runtime_error(
      fmt::format(
          "no run in {}: a run's folder holds {} and {}", folder.string(),
          kManifestFile, kCasesFile));
}

} // namespace

std::vector<Run> find_runs(const std::vector<fs::path>& folders) {
  std::vector<Run> runs;
  for (const auto& folder : folders) {
    if (!fs::is_directory(folder)) {
      throw std::runtime_error(
          fmt::format(
              "{} {}", folder.string(),
              fs::exists(folder) ? "is a file; give the run's folder"
                                 : "does not exist"));
    }
    const auto before = runs.size();
    std::set<fs::path> seen;
    collect_runs(folder, seen, runs);
    if (runs.size() == before && folders.size() > 1) {
      throw no_run_in(folder);
    }
  }
  std::ranges::sort(runs, {}, [](const Run& run) {
    const auto& manifest = run.manifest;
    // Of two copies of a shard, a finished one comes first and is kept.
    return std::tuple(
        manifest.runner.name, manifest.shard.index,
        manifest.state != RunState::kComplete, run.folder);
  });
  return runs;
}

std::vector<Run> require_runs(const std::vector<fs::path>& folders) {
  auto runs = find_runs(folders);
  if (runs.empty()) {
    throw no_run_in(folders.at(0));
  }
  return runs;
}

} // namespace mpsgate::reports
