#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace mpsgate::core {

// Valid UTF-8 that XML, HTML and a terminal all take as text: colour codes are
// dropped, and control characters other than newline and tab become U+FFFD.
std::string printable(std::string_view text);

// Printable, on one line, and cut with "..." past `limit` columns.
std::string one_line(std::string_view text, std::size_t limit = 300);

// Keeps GitHub Actions from taking a line of its log for a command, as it does
// one that starts with "::" or holds "##[".
std::string log_line(std::string line);

// Printable lines. Past `limit` of them, the middle ones are left out.
std::vector<std::string> lines_of(std::string_view text, std::size_t limit);

// One line that a POSIX shell splits into exactly these words.
std::string shell_command(const std::vector<std::string>& words);

std::string
replaced(std::string text, std::string_view from, std::string_view to);

// Without white space at either end.
std::string_view trimmed(std::string_view text);

std::string lower_case(std::string_view text);

// The same on every machine and in every release: shards depend on it.
std::uint64_t stable_hash(std::string_view text);

// `add` for `aten::add_.Tensor`, and `__lshift__` for `__ilshift__.Scalar`.
std::string op_base_name(std::string_view op);

// "1,234"
std::string with_commas(std::uint64_t number);

// "1 case", "1,234 cases"
std::string count_of(std::uint64_t number, std::string_view noun);

// "a, b, c and 7 more"
template <typename Names>
std::string some_of(const Names& names, std::size_t limit = 6) {
  std::string text;
  std::size_t shown = 0;
  for (const auto& name : names) {
    if (shown == limit) {
      return text + " and " + with_commas(names.size() - limit) + " more";
    }
    text.append(shown++ == 0 ? "" : ", ").append(name);
  }
  return text;
}

// "values (120); SIGSEGV (2); 4 more", the commonest first.
std::string commonest(const std::map<std::string, std::uint64_t>& counts);

// "did you mean 'add'?" if one of `names` is close to `typed`, else nothing.
std::string did_you_mean(
    std::string_view typed,
    const std::vector<std::string>& names);

inline bool is_one_of(
    std::string_view name,
    std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

inline bool has_any_of(
    std::string_view text,
    std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) {
    return text.find(part) != std::string_view::npos;
  });
}

} // namespace mpsgate::core
