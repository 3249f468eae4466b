#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "harness/core/text.h"
#include "reports/formats/formats.h"

namespace mpsgate::reports {
namespace {

constexpr std::size_t kMaxFindingsShown = 50;
constexpr std::size_t kMarkdownLines = 24;
constexpr std::size_t kScriptLines = 60;

// More backticks than any run of them in `text`.
std::string fence_for(std::string_view text, std::size_t at_least) {
  std::size_t run = 0;
  for (const char letter : text) {
    run = letter == '`' ? run + 1 : 0;
    at_least = std::max(at_least, run + 1);
  }
  return fmt::format("{:`<{}}", "", at_least);
}

std::string code_span(std::string_view text) {
  const auto* pad = text.starts_with('`') || text.ends_with('`') ? " " : "";
  return text.empty()
      ? ""
      : fmt::format("{0}{1}{2}{1}{0}", fence_for(text, 1), pad, text);
}

bool is_letter(unsigned char byte) {
  return byte > 0x7f || std::isalnum(byte) != 0;
}

// Whether Markdown and GitHub both leave this word as it is.
bool is_plain(std::string_view word, bool starts_line) {
  for (std::size_t i = 0; i < word.size(); ++i) {
    const bool inside = i > 0 && i + 1 < word.size() &&
        is_letter(word[i - 1]) && is_letter(word[i + 1]);
    const bool harmless = is_letter(word[i]) ||
        std::string_view("-+=.,;/()'\"%?!").find(word[i]) !=
            std::string_view::npos ||
        (word[i] == '_' && inside) ||
        (word[i] == ':' && i == word.find(':') && i == word.rfind(':') &&
         word.find(":/") == word.npos);
    if (!harmless) {
      return false;
    }
  }
  const bool starts_list = starts_line &&
      word.find_first_not_of("0123456789-+=.)") == word.npos && !word.empty() &&
      !is_letter(word.back());
  return !starts_list && word.find("www.") == word.npos;
}

// Code spans, since a backslash does not stop GitHub's mentions and emoji.
std::string escaped(std::string_view raw, std::size_t limit = 300) {
  const auto text = one_line(raw, limit);
  std::vector<std::string> words;
  for (const auto piece : std::views::split(text, ' ')) {
    if (const std::string word(piece.begin(), piece.end()); !word.empty()) {
      words.push_back(is_plain(word, words.empty()) ? word : code_span(word));
    }
  }
  return fmt::to_string(fmt::join(words, " "));
}

std::string code_block(
    const std::vector<std::string>& lines,
    std::string_view language) {
  const auto text = fmt::to_string(fmt::join(lines, "\n"));
  return fmt::format(
      "{0}{1}\n{2}\n{0}\n\n", fence_for(text, 3), language, text);
}

std::string row_text(const std::vector<Cell>& row) {
  std::string line = "|";
  for (const auto& cell : row) {
    if (!cell.label.empty()) {
      line += cell.label == "PASS" || cell.label == "SKIP"
          ? fmt::format(" {}", cell.label)
          : fmt::format(" **{}**", cell.label);
    }
    if (!cell.text.empty()) {
      const auto text =
          cell.is_code ? code_span(one_line(cell.text)) : escaped(cell.text);
      line += ' ' + replaced(text, "|", "\\|");
    }
    line += " |";
  }
  return line + '\n';
}

std::string left_out(std::size_t count, std::string_view noun) {
  return fmt::format(
      "{} left out for size; see report.html.\n\n", count_of(count, noun));
}

std::string table_text(const Table& table, std::size_t max_rows) {
  auto text = fmt::format("### {}\n\n", table.title);
  const auto shown = std::min(table.rows.size(), max_rows);
  if (shown > 0) {
    text += row_text({table.header.begin(), table.header.end()});
    text +=
        replaced(std::string(table.header.size(), '|'), "|", "|---") + "|\n";
    for (const auto& row : table.rows | std::views::take(shown)) {
      text += row_text(row);
    }
    text += '\n';
  }
  if (shown < table.rows.size()) {
    text += left_out(table.rows.size() - shown, "row");
  }
  return table.rows.empty() ? text + "None.\n\n" : text;
}

std::string list_text(
    const std::vector<std::string>& items,
    std::size_t max_items,
    std::string_view prefix) {
  std::string text;
  for (const auto& item : items | std::views::take(max_items)) {
    text += fmt::format("- {}{}\n", prefix, escaped(item, 600));
  }
  text += text.empty() ? "" : "\n";
  return items.size() > max_items
      ? text + left_out(items.size() - max_items, "line")
      : text;
}

std::string findings_text(
    const Gate& gate,
    std::size_t max_findings,
    std::size_t max_rows) {
  const auto failing = failing_findings(gate);
  if (failing.empty()) {
    return {};
  }
  auto text = fmt::format("### Findings ({})\n\n", with_commas(failing.size()));
  for (const auto& finding : failing | std::views::take(max_findings)) {
    text += fmt::format(
        "#### {}, {}\n\n", escaped(finding_title(finding)),
        escaped(finding_extent(gate, finding)));
    text += code_block(finding_lines(finding, kMarkdownLines), "text");
    if (const auto& script = finding.examples.front().result.script;
        !script.empty()) {
      text += code_block(lines_of(script, kScriptLines), "python");
    }
  }
  return failing.size() > max_findings
      ? text + table_text(further_findings(gate, max_findings), max_rows)
      : text;
}

} // namespace

std::string to_markdown(const Gate& gate, std::size_t max_bytes) {
  const auto main_tables = gate_tables(gate);
  const auto details = detail_tables(gate);
  // Each round halves what is shown; the gate tables are the last to shrink.
  for (std::size_t rows = 16'384;; rows /= 2) {
    const auto detail_rows = rows / 16;
    auto text = fmt::format(
        "## mpsgate: {}\n\n{}\n\n{}**Full gate: {}**\n\n",
        row_of(gate.status()).conclusion, verdict_summary(gate),
        list_text(gate.problems, std::max<std::size_t>(rows, 5), "**Unmet:** "),
        headline(gate));
    for (const auto& table : main_tables) {
      text += table_text(table, rows);
    }
    text += fmt::format("{}\n\n", kLegend) + list_text(gate.notes, rows, "");
    text += findings_text(
        gate, std::min(rows / 32, kMaxFindingsShown), detail_rows);
    for (const auto& table : details) {
      text += table_text(table, detail_rows);
    }
    if (text.size() <= max_bytes || rows == 0) {
      text.pop_back();
      return text;
    }
  }
}

} // namespace mpsgate::reports
