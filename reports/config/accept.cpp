#include "reports/config/accept.h"

#include <fcntl.h>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <ostream>
#include <tuple>

#include "harness/core/files.h"
#include "harness/core/text.h"
#include "reports/config/config.h"
#include "reports/config/known.h"
#include "reports/config/settings.h"
#include "reports/messages.h"
#include "reports/runs/merge.h"

namespace mpsgate::reports {
namespace {

// Up to this many cases without an op are always listed one by one.
constexpr std::size_t kMaxListedCases = 20;
// From this many ops that fail alike, they share an entry.
constexpr std::size_t kOpsToShare = 5;
constexpr std::size_t kLineColumns = 100;
constexpr std::string_view kByteOrderMark = "\uFEFF";
constexpr std::string_view kHeader =
    "# Failures that do not fail the gate. `mpsgate accept` adds entries and "
    "keeps\n"
    "# every edit and comment, so add a reason or a link wherever you can.\n\n";

std::string toml_string(const std::string& text) {
  // TOML takes JSON's escapes, and wants one for DEL too.
  return replaced(dump_json(text), "\x7f", "\\u007f");
}

std::string text_line(std::string_view key, const std::string& value) {
  return value.empty() ? "" : fmt::format("{} = {}\n", key, toml_string(value));
}

std::string literals_line(
    std::string_view key,
    const std::set<std::string>& literals) {
  std::vector<std::string> values;
  values.reserve(literals.size());
  for (const auto& literal : literals) {
    values.push_back(toml_string(Wildcard::escape(literal)));
  }
  if (values.size() < 2) {
    return values.empty() ? "" : fmt::format("{} = {}\n", key, values.front());
  }
  const auto line = fmt::format("{} = [{}]\n", key, fmt::join(values, ", "));
  return line.size() <= kLineColumns
      ? line
      : fmt::format("{} = [\n  {},\n]\n", key, fmt::join(values, ",\n  "));
}

auto sort_key(const KnownFailure& entry) {
  const auto first = [](const Wildcards& patterns) {
    return patterns.empty() ? "" : patterns.front().text();
  };
  return std::tuple(
      first(entry.suite), first(entry.op), first(entry.cause),
      first(entry.chip), first(entry.os));
}

// The start of each line, and then the end of the text.
std::vector<std::size_t> line_starts(std::string_view text) {
  std::vector<std::size_t> starts{
      text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0};
  for (auto end = text.find('\n'); end != text.npos;
       end = text.find('\n', end + 1)) {
    starts.push_back(end + 1);
  }
  return starts;
}

// Where the entry on `line` begins, counting the comments right above it.
std::size_t start_of_entry(
    std::string_view text,
    const std::vector<std::size_t>& starts,
    int line) {
  auto index = static_cast<std::size_t>(line) - 1;
  while (index > 0 &&
         text[text.find_first_not_of(" \t", starts[index - 1])] == '#') {
    --index;
  }
  return starts[index];
}

// The keys that say on which runners an entry holds.
std::string runner_keys(const Runner& runner) {
  // An entry holds for a major version, since minor updates keep their bugs.
  const auto dot = runner.os.find('.');
  const auto os = dot == std::string::npos
      ? Wildcard::escape(runner.os)
      : Wildcard::escape(runner.os.substr(0, dot)) + ".*";
  return literals_line("chip", {runner.chip}) +
      fmt::format(
             "os = {}\nvirtual = {}\n", toml_string(os), runner.is_virtual) +
      (runner.simulated ? "simulated = true\n" : "") +
      text_line("torch", VersionRange::minor_release(runner.torch));
}

// Puts each entry at its sorted place among the file's own, whose every byte
// stays. The file is replaced in one step.
void add_to_known_file(
    const std::filesystem::path& file,
    const std::vector<std::string>& entries) {
  auto text = std::filesystem::exists(file) ? read_file(file, kMaxSettingsBytes)
                                            : std::string(kHeader);
  const std::string newline =
      text.find("\r\n") != std::string::npos ? "\r\n" : "\n";
  const auto existing = parse_known(text, file.string());
  while (!text.empty() && !text.ends_with(newline + newline) &&
         !text.ends_with("\n\n")) {
    text += newline;
  }

  std::vector<std::pair<decltype(sort_key({})), std::string>> additions;
  additions.reserve(entries.size());
  for (const auto& added : entries) {
    additions.emplace_back(
        sort_key(parse_known(added, "a new entry").front()),
        replaced(added, "\n", newline));
  }
  std::ranges::sort(additions);

  const auto starts = line_starts(text);
  std::string merged;
  std::size_t copied = 0;
  auto next = existing.begin();
  for (const auto& [key, added] : additions) {
    while (next != existing.end() && sort_key(*next) <= key) {
      ++next;
    }
    const auto place = next == existing.end()
        ? text.size()
        : start_of_entry(text, starts, next->line);
    merged.append(text, copied, place - copied).append(added);
    copied = place;
  }
  merged.append(text, copied);
  if (copied == text.size()) {
    merged.resize(merged.size() - newline.size());
  }

  if (merged.size() > kMaxSettingsBytes) {
    throw user_error(
        "{} would pass the limit of 4 MiB; it is unchanged", file.string());
  }
  // A file written as `known = [...]` cannot take [[known]] tables.
  if (parse_known(merged, file.string() + " (with the new entries)").size() !=
      existing.size() + entries.size()) {
    throw user_error(
        "cannot add entries to {} as it is laid out; it is unchanged",
        file.string());
  }
  replace_file(file, merged);
}

// What new failures are grouped by.
struct FailureKey {
  std::string runner_keys;
  std::string suite;
  Verdict verdict;
  std::string cause;
  std::string op;

  auto operator<=>(const FailureKey&) const = default;
};

struct Failures : CaseCount {
  std::set<std::string> dtypes;
  std::set<std::string> ids; // only of cases without an op
  std::string prefix; // of every id
  bool prefix_has_passes = false;
};

using NewFailures = std::map<FailureKey, Failures>;

NewFailures new_failures(
    const Merged& merged,
    const std::vector<KnownFailure>& known) {
  NewFailures found;
  for (const auto& runner : merged.runners) {
    Expectations expectations(known, runner.runner);
    const auto keys = runner_keys(runner.runner);
    runner.for_each_case([&](CaseResult& result) {
      expectations.apply(result);
      const auto& outcome = result.outcome;
      if (!row_of(outcome.verdict).fails_gate) {
        return;
      }
      auto& failures = found[{
          keys, result.suite, outcome.verdict, outcome.cause, result.op}];
      const auto& so_far = failures.cases == 0 ? result.id : failures.prefix;
      failures.prefix = {
          so_far.begin(), std::ranges::mismatch(so_far, result.id).in1};
      failures.add(result.id);
      failures.dtypes.insert(result.dtype);
      if (result.op.empty()) {
        failures.ids.insert(result.id);
      }
    });
  }
  return found;
}

// A pattern may stand for a long list only if it covers no case that passes.
void check_prefixes(const Merged& merged, NewFailures& found) {
  for (const auto& runner : merged.runners) {
    std::multimap<std::string, Failures*> long_lists;
    for (auto& [key, failures] : found) {
      if (failures.ids.size() > kMaxListedCases &&
          key.runner_keys == runner_keys(runner.runner)) {
        long_lists.emplace(key.suite, &failures);
      }
    }
    if (long_lists.empty()) {
      continue;
    }
    runner.for_each_case([&](const CaseResult& result) {
      for (auto [at, end] = long_lists.equal_range(result.suite); at != end;
           ++at) {
        at->second->prefix_has_passes |= is_pass(result.outcome.verdict) &&
            result.id.starts_with(at->second->prefix);
      }
    });
  }
}

// The start of the ids that an entry covers, or nothing if it has no pattern.
std::string case_prefix(const FailureKey& key, const Failures& failures) {
  auto prefix = failures.prefix;
  if (!key.op.empty()) {
    // Down to the overload: the arguments change with the seed and the level.
    const auto bracket = prefix.find('(');
    return bracket == std::string::npos ? "" : prefix.substr(0, bracket + 1);
  }
  if (failures.ids.size() <= kMaxListedCases || failures.prefix_has_passes) {
    return {};
  }
  // The common bytes may end inside a UTF-8 character.
  while (!prefix.empty() && (failures.example[prefix.size()] & 0xc0) == 0x80) {
    prefix.pop_back();
  }
  return prefix;
}

// With several `ops`, the key and the failures are those of the first.
std::string entry_text(
    const FailureKey& key,
    const Failures& failures,
    const std::set<std::string>& ops,
    const AcceptOptions& options) {
  auto text = "[[known]]\n" + literals_line("suite", {key.suite});
  if (!key.op.empty()) {
    text += literals_line("op", ops);
    if (failures.dtypes != std::set<std::string>{""}) {
      text += literals_line("dtype", failures.dtypes);
    }
  }
  const auto prefix = ops.size() > 1 ? "" : case_prefix(key, failures);
  const bool lists_cases = key.op.empty() && prefix.empty();
  text += prefix.empty() ? literals_line("case", failures.ids)
                         : text_line("case", Wildcard::escape(prefix) + '*');
  return text + text_line("verdict", std::string(row_of(key.verdict).label)) +
      literals_line("kind", {key.cause}) + key.runner_keys +
      text_line("example", lists_cases ? "" : failures.example) +
      text_line("reason", options.reason) + text_line("link", options.link) +
      '\n';
}

std::vector<std::string> entries_for(
    const NewFailures& found,
    const AcceptOptions& options) {
  const auto all_but_op = [](FailureKey key, const Failures& failures) {
    const bool has_op = !std::exchange(key.op, "").empty();
    return std::tuple(key, has_op, failures.dtypes);
  };
  std::map<decltype(all_but_op({}, {})), std::set<std::string>> alike_ops;
  for (const auto& [key, failures] : found) {
    alike_ops[all_but_op(key, failures)].insert(key.op);
  }
  std::vector<std::string> entries;
  for (const auto& [key, failures] : found) {
    const auto& ops = alike_ops[all_but_op(key, failures)];
    if (ops.size() < kOpsToShare) {
      entries.push_back(entry_text(key, failures, {key.op}, options));
    } else if (key.op == *ops.begin()) {
      entries.push_back(entry_text(key, failures, ops, options));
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

  auto found = new_failures(merged, load_known(file));
  if (found.empty()) {
    terminal << fmt::format(
        "No new failure to accept; {} is unchanged.\n", file.string());
    return;
  }
  check_prefixes(merged, found);
  const auto entries = entries_for(found, options);
  add_to_known_file(file, entries);

  std::uint64_t cases = 0;
  for (const auto& [key, failures] : found) {
    cases += failures.cases;
  }
  terminal << fmt::format(
      "Accepted {} as {} in {}. Review it, then commit it.\n",
      count_of(cases, "failing case"),
      count_of(entries.size(), "known failure"), file.string());
}

} // namespace mpsgate::reports
