#include "reports/gate/finding_groups.h"

#include <algorithm>

#include "harness/core/text.h"

namespace mpsgate::reports {
namespace {

constexpr std::size_t kMaxExamples = 5;

// Shrunk cases first, then short ids, which tend to be the plain cases.
auto rank(const CaseResult& result, const Manifest& run) {
  return std::tuple(
      result.script.empty(), result.needs.empty(), result.id.size(),
      std::string_view(result.id), std::string_view(run.runner.name));
}

void offer_example(
    FindingGroup& finding,
    const CaseResult& result,
    const Manifest& run) {
  auto& examples = finding.examples;
  const auto place = std::ranges::find_if(examples, [&](const Example& other) {
    return rank(result, run) < rank(other.result, *other.run);
  });
  const auto same_case = [&](const Example& other) {
    return other.result.id == result.id;
  };
  if (place - examples.begin() == kMaxExamples ||
      std::any_of(examples.begin(), place, same_case)) {
    return;
  }
  const auto position = place - examples.begin();
  std::erase_if(examples, same_case);
  examples.insert(examples.begin() + position, {result, &run});
  examples.resize(std::min(examples.size(), kMaxExamples));
}

void absorb(FindingGroup& finding, FindingGroup other) {
  finding.cases += other.cases;
  finding.ops.merge(other.ops);
  finding.dtypes.merge(other.dtypes);
  for (const auto& [runner, cases] : other.cases_by_runner) {
    finding.cases_by_runner[runner] += cases;
  }
  for (const auto& example : other.examples) {
    offer_example(finding, example.result, *example.run);
  }
}

// What all of its shrunk cases need, or nothing if they differ.
std::string common_needs(const FindingGroup& finding) {
  const auto& needs = finding.examples.front().result.needs;
  const bool agree =
      std::ranges::all_of(finding.examples, [&](const auto& example) {
        return example.result.needs.empty() || example.result.needs == needs;
      });
  return agree ? needs : "";
}

} // namespace

std::string rerun_command(const FindingGroup& finding, const Example& example) {
  auto words = example.run->rerun;
  if (words.empty()) {
    return {};
  }
  if (finding.known != nullptr) {
    words.emplace_back("--strict");
  }
  words.emplace_back("--case");
  words.push_back(example.result.id);
  return shell_command(words);
}

void FailureGrouper::add(
    const CaseResult& failure,
    const Manifest& run,
    const KnownFailure* known) {
  using View = std::string_view;
  const auto& outcome = failure.outcome;
  const std::tuple key(
      View(failure.suite), outcome.verdict, View(outcome.cause),
      known != nullptr ? View() : View(failure.op),
      known != nullptr ? View(known->place) : View());
  auto group = groups_.find(key);
  if (group == groups_.end()) {
    FindingGroup first{failure.suite, outcome.verdict, outcome.cause, known};
    group = groups_.emplace(Key(key), std::move(first)).first;
  }
  auto& finding = group->second;
  ++finding.cases;
  ++finding.cases_by_runner[run.runner.name];
  if (!failure.op.empty()) {
    finding.ops.insert(failure.op);
  }
  if (!failure.dtype.empty()) {
    finding.dtypes.insert(failure.dtype);
  }
  offer_example(finding, failure, run);
}

std::vector<FindingGroup> FailureGrouper::take() {
  std::vector<FindingGroup> findings;
  std::map<Key, std::size_t> by_needs;
  for (auto& [key, finding] : groups_) {
    auto wider = key;
    const auto& needs = std::get<3>(wider) = common_needs(finding);
    if (!needs.empty()) {
      const auto [first, is_new] = by_needs.emplace(wider, findings.size());
      if (!is_new) {
        absorb(findings[first->second], std::move(finding));
        continue;
      }
    }
    findings.push_back(std::move(finding));
  }
  groups_.clear();
  std::ranges::stable_sort(
      findings, [](const FindingGroup& left, const FindingGroup& right) {
        return std::pair(row_of(left.verdict).fails_gate, left.cases) >
            std::pair(row_of(right.verdict).fails_gate, right.cases);
      });
  return findings;
}

} // namespace mpsgate::reports
