#include "reports/gate/tally.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/core/shard.h"
#include "harness/core/text.h"
#include "reports/messages.h"
#include "reports/runs/run_folder.h"

namespace mpsgate::reports {
namespace {

// CI viewers choke on more tests than this, over all runners.
constexpr std::size_t kMaxTests = 50'000;
constexpr std::size_t kMaxObservations = 500;
constexpr std::size_t kMaxTestDetail = 2000;

// How one known entry fared on one runner.
struct EntryUse {
  std::uint64_t excused = 0;
  std::uint64_t named_passes = 0;
  std::map<std::string, std::uint64_t> covered_passes; // by suite
  bool covered_failure = false;
};

// Whether the runner ran every case of the ops that it ran.
bool ran_whole_ops(const RunnerRuns& runner) {
  return runner.gaps.empty() &&
      std::ranges::all_of(runner.runs, [&](const Run& run) {
           const auto& manifest = run.manifest;
           return manifest.filters.cases.empty() &&
               manifest.filters.dtypes.empty() &&
               runner.has_every_shard(manifest);
         });
}

class RunnerReader {
 public:
  RunnerReader(
      RunnerTally& runner,
      const std::vector<KnownFailure>& known,
      std::size_t test_budget)
      : runner_(runner),
        expectations_(known, runner.runner),
        test_budget_(test_budget) {}

  // Gives the number of cases that the run holds.
  std::uint64_t read(const Run& run, FailureGrouper& findings) {
    std::unordered_map<std::string, CaseResult> shrunk;
    read_cases(run.folder / kShrunkFile, [&](const CaseResult& failure) {
      shrunk[failure.id] = failure;
    });
    std::uint64_t cases = 0;
    read_cases(run.folder / kCasesFile, [&](CaseResult& result) {
      ++cases;
      const auto* entry = expectations_.apply(result);
      note_use(result, entry);
      count(result);
      if (!is_failure(result.outcome.verdict)) {
        return;
      }
      if (const auto found = shrunk.find(result.id); found != shrunk.end()) {
        result.shrunk_id = found->second.shrunk_id;
        result.needs = found->second.needs;
        result.script = found->second.script;
      }
      findings.add(result, run.manifest, entry);
    });
    return cases;
  }

  // An entry that names no case counts as fixed once all that it covers passes.
  void find_fixed(std::vector<FixedKnown>& fixed) {
    const bool whole = ran_whole_ops(runner_);
    for (const auto& [entry, use] : uses_) {
      auto passed = use.named_passes;
      if (whole && !use.covered_failure) {
        for (const auto& [suite, cases] : use.covered_passes) {
          auto& counts = runner_.suites[suite].counts;
          counts[Verdict::kPass] -= cases;
          counts[Verdict::kXpass] += cases;
          passed += cases;
        }
      }
      if (passed > 0) {
        fixed.push_back({entry, runner_.runner.name, passed, use.excused});
      }
    }
  }

 private:
  void note_use(const CaseResult& result, const KnownFailure* applied) {
    const auto verdict = result.outcome.verdict;
    if (applied != nullptr) {
      ++(verdict == Verdict::kXfail ? uses_[applied].excused
                                    : uses_[applied].named_passes);
    }
    for (const auto* entry : expectations_.candidates(result)) {
      // A shipped entry may describe cases that only a higher level runs.
      if (entry->shipped || entry->names_cases() || !entry->covers(result)) {
        continue;
      }
      if (verdict == Verdict::kPass) {
        ++uses_[entry].covered_passes[result.suite];
        break; // no pass may be counted for two entries
      }
      uses_[entry].covered_failure |= is_failure(verdict);
    }
  }

  void count(const CaseResult& result) {
    const auto& outcome = result.outcome;
    auto& suite = runner_.suites[result.suite];
    ++suite.counts[outcome.verdict];
    runner_.verdicts.add(stable_hash(result.id), outcome.verdict);
    count_test(suite, result);
    if (!result.op.empty()) {
      ++runner_.by_op_and_dtype[result.op][result.dtype][outcome.verdict];
    }
    if (row_of(outcome.verdict).fails_gate) {
      ++suite.failures[outcome.cause];
    } else if (outcome.verdict == Verdict::kSkip) {
      if (result.id.starts_with(
              fmt::format("{}/{}", result.suite, kWholeSuite))) {
        suite.incomplete = outcome.cause;
      }
      auto& reason = suite.skips[outcome.cause];
      ++reason.cases;
      if (!result.op.empty()) {
        reason.ops.insert(result.op);
      }
    } else if (is_pass(outcome.verdict) && !outcome.detail.empty()) {
      auto& observations = runner_.observations;
      observations.emplace(result.id, outcome.detail);
      if (observations.size() > kMaxObservations) {
        observations.erase(std::prev(observations.end()));
      }
    }
  }

  void count_test(SuiteTally& suite, const CaseResult& result) {
    const auto& name = result.op.empty() ? result.id : result.op;
    auto found = suite.tests.find(name);
    if (found == suite.tests.end()) {
      found = suite.tests.try_emplace(test_budget_ > 0 ? name : "(other cases)")
                  .first;
      test_budget_ -= test_budget_ > 0 ? 1 : 0;
    }
    auto& test = found->second;
    const auto& outcome = result.outcome;
    const bool first_failure =
        row_of(outcome.verdict).fails_gate && test.counts.failed() == 0;
    if (first_failure || (test.id.empty() && !is_pass(outcome.verdict))) {
      test.id = result.id;
      test.outcome = {
          outcome.verdict, outcome.cause,
          outcome.detail.substr(0, kMaxTestDetail)};
    }
    ++test.counts[outcome.verdict];
  }

  RunnerTally& runner_;
  Expectations expectations_;
  std::size_t test_budget_;
  std::map<const KnownFailure*, EntryUse> uses_; // in the order of the file
};

} // namespace

Tally tally_cases(Merged merged, const std::vector<KnownFailure>& known) {
  Tally tally{.problems = std::move(merged.problems)};
  FailureGrouper findings;
  tally.runners.reserve(merged.runners.size());
  for (auto& runs : merged.runners) {
    auto& runner = tally.runners.emplace_back(RunnerTally{std::move(runs)});
    RunnerReader reader(runner, known, kMaxTests / merged.runners.size());
    for (const auto& run : runner.runs) {
      const auto cases = reader.read(run, findings);
      const auto& manifest = run.manifest;
      if (manifest.state == RunState::kComplete && cases != manifest.cases) {
        const auto* damage = cases < manifest.cases ? "truncated" : "altered";
        runner.add_gap(
            manifest, manifest.shard.index,
            fmt::format("its results are {}", damage));
        add_line(
            tally.problems, "{} is {}: it holds {}, not {}", describe(run),
            damage, count_of(cases, "case"), with_commas(manifest.cases));
      }
    }
    if (const auto repeats = runner.verdicts.seal()) {
      add_line(
          tally.problems, "{}: {} recorded twice", runner.name(),
          count_of(repeats, "case"));
    }
    reader.find_fixed(tally.fixed);
    for (const auto& [name, suite] : runner.suites) {
      runner.counts += suite.counts;
    }
    tally.counts += runner.counts;
  }
  tally.findings = findings.take();
  return tally;
}

} // namespace mpsgate::reports
