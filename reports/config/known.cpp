#include "reports/config/known.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/core/files.h"
#include "reports/config/settings.h"
#include "reports/embedded.h"

namespace mpsgate::reports {
namespace {

Verdict verdict_from(const Setting& setting) {
  const auto text = setting.text();
  for (std::size_t i = 0; i < kVerdicts.size(); ++i) {
    const auto& row = kVerdicts.at(i);
    if (row.fails_gate && (row.label == text || row.key == text)) {
      return static_cast<Verdict>(i);
    }
  }
  setting.refuse(R"('verdict' must be "FAIL", "CRASH", "TIMEOUT" or "FLAKY")");
}

// An empty list would read as "no condition" and excuse everything.
Wildcards condition(const Setting& table, const std::string& key) {
  Wildcards patterns;
  table.read(key, patterns);
  if (patterns.empty() && table.find(key)) {
    table.require(key).refuse(
        fmt::format("'{}' is an empty list, which matches nothing", key));
  }
  return patterns;
}

KnownFailure entry_from(const Setting& table) {
  table.allow_only(
      {"reason", "link", "suite", "verdict", "kind", "op", "dtype", "case",
       "detail", "example", "device", "chip", "os", "virtual", "simulated",
       "torch", "error_below"});
  table.require("suite");
  table.require("kind");
  KnownFailure entry{
      .place = table.place(),
      .line = table.line(),

      .device = condition(table, "device"),
      .chip = condition(table, "chip"),
      .os = condition(table, "os"),

      .suite = condition(table, "suite"),
      .op = condition(table, "op"),
      .dtype = condition(table, "dtype"),
      .cause = condition(table, "kind"),
      .detail = condition(table, "detail")};
  for (const auto& pattern : condition(table, "case")) {
    if (const auto id = pattern.literal()) {
      entry.exact_cases.emplace(*id);
    } else {
      entry.case_patterns.push_back(pattern);
    }
  }
  table.read("reason", entry.reason);
  table.read("link", entry.link);
  table.read("virtual", entry.is_virtual);
  table.read("simulated", entry.simulated);
  table.read("example", entry.examples);
  table.read("error_below", entry.error_below);
  if (const auto verdict = table.find("verdict")) {
    entry.verdict = verdict_from(*verdict);
  }
  if (const auto torch = table.find("torch")) {
    try {
      entry.torch = VersionRange(torch->text());
    } catch (const std::invalid_argument& error) {
      torch->refuse(error.what());
    }
  }
  return entry;
}

} // namespace

bool KnownFailure::applies_to(const Runner& runner) const {
  // "cuda" covers "cuda:1", and "sim" covers "sim:m1".
  const auto device_type = runner.device.substr(0, runner.device.find(':'));
  return (allows(device, runner.device) || allows(device, device_type)) &&
      allows(chip, runner.chip) && allows(os, runner.os) &&
      is_virtual.value_or(runner.is_virtual) == runner.is_virtual &&
      simulated.value_or(runner.simulated) == runner.simulated &&
      torch.contains(runner.torch);
}

bool KnownFailure::covers(const CaseResult& result) const {
  const bool any_case = exact_cases.empty() && case_patterns.empty();
  return allows(dtype, result.dtype) && allows(op, result.op) &&
      allows(suite, result.suite) &&
      (any_case || exact_cases.contains(result.id) ||
       any_matches(case_patterns, result.id));
}

bool KnownFailure::excuses(const CaseResult& result) const {
  return result.outcome.verdict == verdict &&
      allows(cause, result.outcome.cause) && covers(result) &&
      allows(detail, result.outcome.detail) &&
      (!error_below || result.outcome.error < *error_below);
}

std::vector<KnownFailure> parse_known(
    std::string_view text,
    const std::string& file_name) {
  const auto file = Setting::parse(text, file_name);
  file.allow_only({"known"});
  std::vector<KnownFailure> entries;
  if (const auto list = file.find("known")) {
    for (const auto& table : list->elements()) {
      entries.push_back(entry_from(table));
    }
  }
  return entries;
}

std::vector<KnownFailure> load_known(const std::filesystem::path& file) {
  std::vector<KnownFailure> entries;
  if (std::filesystem::exists(file)) {
    entries = parse_known(read_file(file, kMaxSettingsBytes), file.string());
  }
  for (const auto& [path, text] : embedded_files()) {
    if (path.starts_with("suites/known/")) {
      for (auto& entry : parse_known(text, std::string(path))) {
        entry.shipped = true;
        entries.push_back(std::move(entry));
      }
    }
  }
  return entries;
}

Expectations::Expectations(
    const std::vector<KnownFailure>& known,
    const Runner& runner) {
  for (const auto& entry : known) {
    if (!entry.applies_to(runner)) {
      continue;
    }
    entries_.push_back(&entry);
    for (const auto& id : entry.examples) {
      by_named_case_.emplace(id, &entry);
    }
    for (const auto& id : entry.exact_cases) {
      by_named_case_.emplace(id, &entry);
    }
  }
}

const std::vector<const KnownFailure*>& Expectations::candidates(
    const CaseResult& result) {
  if (entries_.empty()) {
    return entries_;
  }
  key_.assign(result.suite).append(1, '\0').append(result.op);
  const auto [found, is_new] = by_op_.try_emplace(key_);
  if (is_new) {
    std::ranges::copy_if(
        entries_, std::back_inserter(found->second), [&](const auto* entry) {
          return allows(entry->suite, result.suite) &&
              allows(entry->op, result.op);
        });
  }
  return found->second;
}

const KnownFailure* Expectations::apply(CaseResult& result) {
  auto& verdict = result.outcome.verdict;
  if (row_of(verdict).fails_gate) {
    for (const auto* entry : candidates(result)) {
      if (entry->excuses(result)) {
        verdict = Verdict::kXfail;
        return entry;
      }
    }
  } else if (verdict == Verdict::kPass && !by_named_case_.empty()) {
    const auto named = by_named_case_.find(result.id);
    if (named != by_named_case_.end()) {
      verdict = Verdict::kXpass;
      return named->second;
    }
  }
  return nullptr;
}

} // namespace mpsgate::reports
