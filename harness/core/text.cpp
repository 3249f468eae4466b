#include "harness/core/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cctype>

#include "harness/core/files.h"
#include "harness/core/setup.h"

namespace mpsgate::core {

namespace {

constexpr std::string_view kReplacement = "\uFFFD";
constexpr std::size_t kLongestName = 100;

bool is_control(unsigned char byte) {
  return byte < 0x20 || byte == 0x7f;
}

// The length of the character at the start of `text` if it is one to replace.
std::size_t unprintable_length(std::string_view text) {
  if (is_control(text[0])) {
    return text[0] == '\n' || text[0] == '\t' ? 0 : 1;
  }
  if (text[0] == '\xc2' && static_cast<unsigned char>(text[1]) < 0xa0) {
    return 2; // U+0080 to U+009F, the second block of controls
  }
  return text.starts_with("\uFFFE") || text.starts_with("\uFFFF") ? 3 : 0;
}

std::size_t colour_code_length(std::string_view text) {
  if (!text.starts_with("\x1b[")) {
    return 0;
  }
  const auto end = text.find_first_not_of("0123456789;", 2);
  return end != text.npos && text[end] == 'm' ? end + 1 : 0;
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 ||
        std::string_view("_-+./:,@%").find(byte) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) {
    return word;
  }
  std::string quoted = "'";
  for (const unsigned char byte : word) {
    if (byte == '\'') {
      quoted += R"('\'')";
    } else if (is_control(byte)) {
      quoted += fmt::format(R"('$'\{:03o}'')", byte);
    } else if (byte == '[' && quoted.ends_with("##")) {
      quoted += "''["; // GitHub's runner takes "##[" for a command
    } else {
      quoted += static_cast<char>(byte);
    }
  }
  return quoted + "'";
}

// Edits that turn `a` into `b`. Letter case is free, and a swap counts as one.
std::size_t distance(std::string_view a, std::string_view b) {
  auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) ==
        std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min(
          {cost[i - 1][j] + 1, cost[i][j - 1] + 1,
           cost[i - 1][j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

std::vector<std::string> nearest(
    std::string_view name,
    const std::vector<std::string>& known) {
  std::vector<std::string> best;
  std::size_t least = 1 + name.size() / 4;
  for (const auto& candidate : known) {
    auto edits = distance(name, candidate);
    if (name.size() >= 4 && candidate.find(name) != std::string::npos) {
      edits = std::min<std::size_t>(edits, 2);
    }
    if (edits < least) {
      least = edits;
      best.clear();
    }
    if (edits == least && best.size() < 3) {
      best.push_back(candidate);
    }
  }
  return best;
}

} // namespace

std::string printable(std::string_view text) {
  std::string valid;
  if (std::ranges::any_of(
          text, [](unsigned char byte) { return byte > 0x7f; })) {
    valid = nlohmann::json::parse(dump_json(text)).get<std::string>();
    text = valid;
  }
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    if (const auto colour = colour_code_length(text)) {
      text.remove_prefix(colour);
    } else if (text[0] == '\r') {
      result += text.starts_with("\r\n") ? "" : "\n";
      text.remove_prefix(1);
    } else if (const auto length = unprintable_length(text)) {
      result += kReplacement;
      text.remove_prefix(length);
    } else {
      result += text[0];
      text.remove_prefix(1);
    }
  }
  return result;
}

std::string one_line(std::string_view text, std::size_t limit) {
  // Cut by bytes first, since combining marks take no column.
  auto line = printable(text.substr(0, 4 * limit + 4));
  std::ranges::replace_if(line, is_control, ' ');
  if (line.size() <= limit) {
    return line;
  }
  const auto cut = fmt::format("{:.{}}", line, limit);
  return cut.size() < line.size() ? cut + "..." : line;
}

std::string log_line(std::string line) {
  const auto first = std::ranges::find_if(
      line, [](char byte) { return byte > ' ' && byte < 0x7f; });
  if (std::string_view(first, line.end()).starts_with("::")) {
    line.insert(first, '\\');
  }
  return replaced(std::move(line), "##[", "##\\[");
}

std::vector<std::string> lines_of(std::string_view text, std::size_t limit) {
  const auto clean = printable(text);
  std::vector<std::string> lines;
  for (std::size_t start = 0; start < clean.size();) {
    const auto end = std::min(clean.find('\n', start), clean.size());
    lines.push_back(clean.substr(start, end - start));
    start = end + 1;
  }
  if (lines.size() > limit) {
    const auto left_out = lines.size() - limit + 1;
    const auto first = lines.begin() + limit / 3;
    *first = fmt::format("[{} left out]", count_of(left_out, "line"));
    lines.erase(first + 1, first + left_out);
  }
  return lines;
}

std::string shell_command(const std::vector<std::string>& words) {
  std::string line;
  for (const auto& word : words) {
    line.append(line.empty() ? "" : " ").append(shell_word(word));
  }
  return line;
}

std::string
replaced(std::string text, std::string_view from, std::string_view to) {
  std::string result;
  std::size_t start = 0;
  for (auto at = text.find(from); at != text.npos;
       at = text.find(from, start)) {
    result.append(text, start, at - start).append(to);
    start = at + from.size();
  }
  if (start == 0) {
    return text;
  }
  return result.append(text, start);
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) {
    return std::tolower(letter);
  });
  return lower;
}

std::string op_base_name(std::string_view op) {
  if (op.starts_with("aten::")) {
    op.remove_prefix(6);
  }
  std::string name(op.substr(0, op.find('.')));
  if (name.ends_with("__")) {
    return name.starts_with("__i") ? name.erase(2, 1) : name;
  }
  if (name.ends_with('_')) {
    name.pop_back();
  }
  return name;
}

std::string with_commas(std::uint64_t number) {
  return fmt::format("{}", fmt::group_digits(number));
}

std::string count_of(std::uint64_t number, std::string_view noun) {
  return fmt::format(
      "{} {}{}", with_commas(number), noun, number == 1 ? "" : "s");
}

std::string commonest(const std::map<std::string, std::uint64_t>& counts) {
  constexpr std::size_t kShown = 3;
  using Entry = std::pair<std::string_view, std::uint64_t>;
  std::vector<Entry> entries(counts.begin(), counts.end());
  std::ranges::stable_sort(entries, std::greater(), &Entry::second);
  std::vector<std::string> parts;
  for (const auto& [name, count] : entries) {
    if (parts.size() == kShown) {
      parts.push_back(with_commas(entries.size() - kShown) + " more");
      break;
    }
    parts.push_back(
        fmt::format("{} ({})", one_line(name, 120), with_commas(count)));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string did_you_mean(
    std::string_view typed,
    const std::vector<std::string>& names) {
  const auto close = nearest(typed.substr(0, kLongestName), names);
  return close.empty()
      ? ""
      : fmt::format("did you mean '{}'?", fmt::join(close, "' or '"));
}

SetupError unknown_name(
    std::string_view noun,
    std::string_view name,
    const std::vector<std::string>& known,
    std::string_view advice) {
  constexpr std::size_t kMostListed = 8;
  name = name.substr(0, kLongestName);
  std::string hint(advice);
  if (auto close = did_you_mean(name, known); !close.empty()) {
    hint = close;
  } else if (
      !known.empty() && (known.size() <= kMostListed || advice.empty())) {
    hint = fmt::format("choose from {}", fmt::join(known, ", "));
  }
  return SetupError(fmt::format("unknown {} '{}'; {}", noun, name, hint));
}

std::uint64_t stable_hash(std::string_view text) {
  return XXH3_64bits(text.data(), text.size());
}

} // namespace mpsgate::core
