#include <nlohmann/json.hpp>

#include <climits>
#include <ranges>

#include "harness/core/files.h"
#include "harness/core/text.h"
#include "reports/formats/formats.h"

namespace mpsgate::reports {
namespace {

using Json = nlohmann::ordered_json;

// An ordered object takes linear time per key, so only lists may grow long.
template <typename Items, typename Convert>
Json list_of(const Items& items, Convert convert, int limit = INT_MAX) {
  auto list = Json::array();
  for (const auto& item : items | std::views::take(limit)) {
    list.push_back(convert(item));
  }
  return list;
}

Json totals_json(const Counts& counts) {
  Json json{{"cases", counts.total()}};
  for (std::size_t i = 0; i < kVerdicts.size(); ++i) {
    json[kVerdicts.at(i).key] = counts[static_cast<Verdict>(i)];
  }
  return json;
}

// For several runners, what they have in common; a flag is set if any has it.
Json common_runner_json(const Gate& gate) {
  Json common;
  std::vector<std::string> names;
  for (const auto& runner : gate.tally.runners) {
    names.push_back(runner.name());
    if (runner.runs.empty()) {
      continue;
    }
    const auto own = to_json(runner.runner);
    for (const auto& [key, value] : own.items()) {
      auto& shared = common[key];
      if (shared.is_null()) {
        shared = value;
      } else if (shared != value) {
        shared = value.is_boolean() ? Json(true) : Json("");
      }
    }
  }
  if (common.is_null()) {
    common = to_json(Runner{});
  }
  common["name"] = some_of(names, names.size());
  return common;
}

Json runner_json(const RunnerTally& runner) {
  auto json = to_json(runner.runner);
  json["totals"] = totals_json(runner.counts);
  json["runs"] = list_of(runner.runs, [](const Run& run) -> Json {
    const auto& manifest = run.manifest;
    return {
        {"level", manifest.level},
        {"seed", manifest.seed},
        {"commit", manifest.commit},
        {"shard",
         {{"index", manifest.shard.index}, {"count", manifest.shard.count}}},
        {"complete", manifest.state == RunState::kComplete},
        {"unavailable", manifest.unavailable},
        {"faults", manifest.faults},
        {"seconds", manifest.seconds}};
  });
  auto& skips = json["skips"] = Json::array();
  for (const auto& [name, suite] : runner.suites) {
    for (const auto& [reason, skipped] : suite.skips) {
      if (skips.size() < kMaxFindings) {
        skips.push_back(
            {{"suite", name},
             {"reason", reason},
             {"cases", skipped.cases},
             {"ops", skipped.ops}});
      }
    }
  }
  json["observations"] =
      list_of(runner.observations, [](const auto& entry) -> Json {
        return {{"id", entry.first}, {"observed", entry.second}};
      });
  return json;
}

Json suite_json(const SuiteRow& row) {
  auto runners = Json::object();
  for (const auto& cell : row.runners) {
    runners[cell.runner->name()] = {
        {"status", row_of(cell.status).label},
        {"why", cell.why},
        {"required", cell.required},
        {"totals", totals_json(cell.counts)}};
  }
  return {
      {"name", row.name},
      {"local_only", row.coverage == Coverage::kLocalOnly},
      {"runners", runners}};
}

Json finding_json(const FindingGroup& finding) {
  const auto example_json = [&](const Example& example) -> Json {
    const auto& result = example.result;
    // Only the first detail is whole, so that `report` can read the file back.
    const auto detail_bytes =
        &example == finding.examples.data() ? std::string::npos : 1000;
    return {
        {"id", result.id},
        {"runner", example.run->runner.name},
        {"detail", result.outcome.detail.substr(0, detail_bytes)},
        {"wrong_map", result.outcome.wrong_map},
        {"shrunk_id", result.shrunk_id},
        {"needs", result.needs},
        {"script", result.script},
        {"rerun", rerun_command(finding, example)}};
  };
  Json known;
  if (const auto* entry = finding.known) {
    known = {
        {"entry", entry->place},
        {"reason", entry->reason},
        {"link", entry->link}};
  }
  return {
      {"suite", finding.suite},
      {"verdict", row_of(finding.verdict).label},
      {"kind", finding.cause},
      {"ops", finding.ops},
      {"dtypes", finding.dtypes},
      {"cases", finding.cases},
      {"runners", finding.cases_by_runner},
      {"known", known},
      {"examples", list_of(finding.examples, example_json)}};
}

Json disagreement_json(
    const Gate& gate,
    const Disagreements::value_type& entry) {
  const auto& [disagreement, count] = entry;
  auto verdicts = Json::object();
  for (std::size_t i = 0; i < disagreement.verdicts.size(); ++i) {
    if (const auto verdict = disagreement.verdicts[i]) {
      verdicts[gate.tally.runners[i].name()] = row_of(*verdict).label;
    }
  }
  return {{"suite", disagreement.suite}, {"op", disagreement.op},
          {"kind", disagreement.cause},  {"cases", count.cases},
          {"example", count.example},    {"runners", verdicts}};
}

Json change_json(const Changes::value_type& entry) {
  const auto& [change, count] = entry;
  return {{"change", change.label()}, {"runner", change.runner},
          {"suite", change.suite},    {"op", change.op},
          {"cause", change.cause},    {"cases", count.cases},
          {"example", count.example}};
}

Json fixed_json(const FixedKnown& fixed) {
  return {
      {"entry", fixed.entry->place},
      {"runner", fixed.runner},
      {"passed", fixed.passed},
      {"still_failing", fixed.still_failing}};
}

} // namespace

std::string to_results_json(const Gate& gate) {
  const auto& tally = gate.tally;
  Json json{
      {"format", 1},
      {"verdict", row_of(gate.status()).conclusion},
      {"exit_status", row_of(gate.status()).exit_status},
      {"hardware_verified", gate.verified_hardware()},
      {"runner", common_runner_json(gate)},
      {"totals", totals_json(tally.counts)},
      {"headline", headline(gate)},
      {"unmet", gate.problems},
      {"notes", gate.notes}};
  json["runners"] = list_of(tally.runners, runner_json);
  json["suites"] = list_of(gate.suites, suite_json);
  json["finding_count"] = tally.findings.size();
  json["findings"] = list_of(tally.findings, finding_json, kMaxFindings);
  json["xpass"] = list_of(tally.fixed, fixed_json);
  json["disagreements"] = list_of(
      gate.disagreements,
      [&](const auto& one) { return disagreement_json(gate, one); },
      kMaxFindings);
  json["changes"] = gate.changes ? list_of(*gate.changes, change_json) : Json();
  return dump_json(json, 1) + '\n';
}

} // namespace mpsgate::reports
