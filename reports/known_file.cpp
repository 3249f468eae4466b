#include "reports/known_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

#include "harness/core/files.h"
#include "harness/core/text.h"
#include "reports/known.h"
#include "reports/settings.h"

namespace mpsgate::reports {
namespace {

constexpr std::size_t kLineColumns = 100;
constexpr std::string_view kByteOrderMark = "\uFEFF";
constexpr std::string_view kHeader =
    "# Failures that do not fail the gate. `mpsgate accept` adds entries and "
    "keeps\n"
    "# every edit and comment, so add a reason or a link wherever you can.\n\n";

std::string text_line(std::string_view key, const std::string& value) {
  return value.empty() ? "" : fmt::format("{} = {}\n", key, toml_string(value));
}

std::string literals_line(
    std::string_view key,
    std::vector<std::string> values) {
  for (auto& value : values) {
    value = toml_string(Wildcard::escape(value));
  }
  if (values.size() < 2) {
    return values.empty() ? "" : fmt::format("{} = {}\n", key, values.front());
  }
  const auto line = fmt::format("{} = [{}]\n", key, fmt::join(values, ", "));
  return line.size() <= kLineColumns
      ? line
      : fmt::format("{} = [\n  {},\n]\n", key, fmt::join(values, ",\n  "));
}

std::string entry_text(const NewEntry& entry) {
  return "[[known]]\n" + literals_line("suite", {entry.suite}) +
      literals_line("op", entry.ops) + literals_line("dtype", entry.dtypes) +
      (entry.case_prefix.empty()
           ? literals_line("case", entry.cases)
           : text_line("case", Wildcard::escape(entry.case_prefix) + '*')) +
      text_line("verdict", std::string(row_of(entry.verdict).label)) +
      literals_line("kind", {entry.kind}) + runner_keys(entry.runner) +
      text_line("example", entry.example) + text_line("reason", entry.reason) +
      text_line("link", entry.link) + '\n';
}

auto sort_key(const KnownFailure& entry) {
  const auto first = [](const Wildcards& patterns) {
    return patterns.empty() ? "" : patterns.front().text();
  };
  return std::tuple(
      first(entry.suite), first(entry.op), first(entry.kind), first(entry.chip),
      first(entry.os));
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

} // namespace

std::string runner_keys(const Runner& runner) {
  // An update within "macOS 15" keeps its bugs; "macOS 26" is a new question.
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

void add_to_known_file(
    const std::filesystem::path& file,
    const std::vector<NewEntry>& entries) {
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
  for (const auto& entry : entries) {
    const auto added = entry_text(entry);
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
    throw std::runtime_error(
        fmt::format(
            "{} would pass the limit of 4 MiB; it is unchanged",
            file.string()));
  }
  // A file written as `known = [...]` cannot take [[known]] tables.
  if (parse_known(merged, file.string() + " (with the new entries)").size() !=
      existing.size() + entries.size()) {
    throw std::runtime_error(
        fmt::format(
            "cannot add entries to {} as it is laid out; it is unchanged",
            file.string()));
  }
  replace_file(file, merged);
}

} // namespace mpsgate::reports
