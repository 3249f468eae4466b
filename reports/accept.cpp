#include "reports/accept.h"

#include <fcntl.h>

#include <fmt/format.h>

#include <algorithm>
#include <ostream>
#include <tuple>

#include "harness/core/files.h"
#include "harness/core/text.h"
#include "reports/config.h"
#include "reports/known_file.h"
#include "reports/tally.h"

namespace mpsgate::reports {
namespace {

// Up to this many cases without an op are always listed one by one.
constexpr std::size_t kMaxListedCases = 20;
// From this many ops that fail alike, they share an entry.
constexpr std::size_t kOpsToShare = 5;

// The new failures of one kind, in one op or suite, on one kind of runner.
struct Cause {
  Runner runner;
  std::set<std::string> dtypes;
  std::set<std::string> ids; // only of cases without an op
  std::string prefix; // of every id
  std::string example;
  std::uint64_t cases = 0;
  bool prefix_has_passes = false;
};

// The runner's keys, suite, verdict, kind and op.
using Causes = std::map<
    std::tuple<std::string, std::string, Verdict, std::string, std::string>,
    Cause>;

void add_failure(Cause& cause, const CaseResult& failure) {
  const auto& id = failure.id;
  if (cause.cases++ == 0) {
    cause.prefix = cause.example = id;
  }
  cause.prefix.erase(
      std::ranges::mismatch(cause.prefix, id).in1, cause.prefix.end());
  if (std::pair(id.size(), id) <
      std::pair(cause.example.size(), cause.example)) {
    cause.example = id;
  }
  cause.dtypes.insert(failure.dtype);
  if (failure.op.empty()) {
    cause.ids.insert(id);
  }
}

Causes new_causes(
    const Merged& merged,
    const std::vector<KnownFailure>& known) {
  Causes causes;
  for (const auto& runner : merged.runners) {
    Expectations expectations(known, runner.runner);
    const auto keys = runner_keys(runner.runner);
    for_each_case(runner, [&](CaseResult& result) {
      expectations.apply(result);
      const auto& outcome = result.outcome;
      if (row_of(outcome.verdict).fails_gate) {
        const auto cause = causes.try_emplace(
            {keys, result.suite, outcome.verdict, outcome.cause, result.op},
            Cause{runner.runner});
        add_failure(cause.first->second, result);
      }
    });
  }
  return causes;
}

// A pattern may stand for a long list only if it covers no case that passes.
void check_prefixes(const Merged& merged, Causes& causes) {
  for (const auto& runner : merged.runners) {
    std::multimap<std::string, Cause*> long_lists;
    for (auto& [key, cause] : causes) {
      if (cause.ids.size() > kMaxListedCases &&
          std::get<0>(key) == runner_keys(runner.runner)) {
        long_lists.emplace(std::get<1>(key), &cause);
      }
    }
    if (long_lists.empty()) {
      continue;
    }
    for_each_case(runner, [&](const CaseResult& result) {
      for (auto [at, end] = long_lists.equal_range(result.suite); at != end;
           ++at) {
        at->second->prefix_has_passes |= is_pass(result.outcome.verdict) &&
            result.id.starts_with(at->second->prefix);
      }
    });
  }
}

NewEntry entry_for(const Causes::value_type& item) {
  const auto& [keys, suite, verdict, kind, op] = item.first;
  const auto& cause = item.second;
  NewEntry entry{cause.runner, suite, verdict, kind};
  if (!op.empty()) {
    entry.ops = {op};
    if (cause.dtypes != std::set<std::string>{""}) {
      entry.dtypes.assign(cause.dtypes.begin(), cause.dtypes.end());
    }
    // Down to the overload: the arguments change with the seed and the level.
    if (const auto bracket = cause.prefix.find('(');
        bracket != std::string::npos) {
      entry.case_prefix = cause.prefix.substr(0, bracket + 1);
    }
    entry.example = cause.example;
  } else if (
      cause.ids.size() > kMaxListedCases && !cause.prefix_has_passes &&
      !cause.prefix.empty()) {
    // Up to a whole character: a prefix may end inside one.
    entry.case_prefix = cause.prefix;
    while ((cause.example[entry.case_prefix.size()] & 0xc0) == 0x80) {
      entry.case_prefix.pop_back();
    }
    entry.example = cause.example;
  } else {
    entry.cases.assign(cause.ids.begin(), cause.ids.end());
  }
  return entry;
}

std::vector<NewEntry> entries_for(const Causes& causes) {
  using Alike = std::tuple<
      std::string, std::string, Verdict, std::string, bool,
      std::set<std::string>>;
  std::map<Alike, std::vector<NewEntry>> groups;
  for (const auto& item : causes) {
    const auto& [keys, suite, verdict, kind, op] = item.first;
    groups[{keys, suite, verdict, kind, op.empty(), item.second.dtypes}]
        .push_back(entry_for(item));
  }
  std::vector<NewEntry> entries;
  for (const auto& [alike, group] : groups) {
    if (group.size() < kOpsToShare) {
      entries.insert(entries.end(), group.begin(), group.end());
      continue;
    }
    auto& shared = entries.emplace_back(group.front());
    shared.case_prefix.clear();
    shared.ops.clear();
    for (const auto& entry : group) {
      shared.ops.push_back(entry.ops.front());
    }
  }
  return entries;
}

} // namespace

void accept_failures(const AcceptOptions& options, std::ostream& terminal) {
  const auto file = load_config(options.config).known_failures;
  const auto merged = merge_runs(require_runs(options.folders), false);
  for (const auto& problem : merged.problems) {
    terminal << "Note: " << log_line(one_line(problem, 1000)) << '\n';
  }

  // The folder is locked, not the file, which gets replaced.
  const auto folder = std::filesystem::absolute(file).parent_path();
  create_folder(folder);
  File lock(folder, O_RDONLY);
  lock.lock();

  auto causes = new_causes(merged, load_known(file));
  if (causes.empty()) {
    terminal << fmt::format(
        "No new failure to accept; {} is unchanged.\n", file.string());
    return;
  }
  check_prefixes(merged, causes);
  auto entries = entries_for(causes);
  for (auto& entry : entries) {
    entry.reason = options.reason;
    entry.link = options.link;
  }
  add_to_known_file(file, entries);

  std::uint64_t cases = 0;
  for (const auto& [key, cause] : causes) {
    cases += cause.cases;
  }
  terminal << fmt::format(
      "Accepted {} as {} in {}. Review it, then commit it.\n",
      count_of(cases, "failing case"),
      count_of(entries.size(), "known failure"), file.string());
}

} // namespace mpsgate::reports
