#include <fmt/format.h>

#include <algorithm>
#include <ostream>
#include <ranges>

#include "harness/core/text.h"
#include "reports/formats/formats.h"

namespace mpsgate::reports {
namespace {

constexpr std::size_t kFindingsShown = 10;
constexpr std::size_t kDetailLines = 16;
constexpr std::size_t kDetailRows = 12;
constexpr std::size_t kCellColumns = 140;
constexpr std::size_t kPageColumns = 100;

// The width on a terminal. fmt does not export it, but pads by it.
std::size_t columns_of(const std::string& text) {
  const auto width = 2 * text.size();
  return width - (fmt::formatted_size("{:<{}}", text, width) - text.size());
}

class Screen {
 public:
  Screen(std::ostream& out, bool color) : out_(out), color_(color) {}

  std::string paint(std::string_view text, std::string_view code) const {
    return color_ ? fmt::format("\x1b[{}m{}\x1b[0m", code, text)
                  : std::string(text);
  }

  void line(std::string text = {}) {
    text.erase(text.find_last_not_of(' ') + 1);
    out_ << log_line(std::move(text)) << '\n';
  }

  void paragraph(std::string_view text) {
    while (text.size() > kPageColumns) {
      const auto cut = text.rfind(' ', kPageColumns);
      if (cut == std::string_view::npos) {
        break;
      }
      line(std::string(text.substr(0, cut)));
      text.remove_prefix(cut + 1);
    }
    line(std::string(text));
  }

  void table(const Table& table, std::size_t max_rows) {
    line(paint(one_line(table.title), "1"));
    if (table.rows.empty()) {
      line("  none");
      line();
      return;
    }
    std::vector<std::vector<Cell>> rows;
    rows.emplace_back(table.header.begin(), table.header.end());
    const auto shown = std::min(table.rows.size(), max_rows);
    rows.insert(rows.end(), table.rows.begin(), table.rows.begin() + shown);
    std::vector<std::size_t> widths(table.header.size());
    for (auto& row : rows) {
      for (std::size_t i = 0; i < row.size(); ++i) {
        auto& cell = row[i];
        cell.text = (cell.label.empty() || cell.text.empty() ? "" : " ") +
            one_line(cell.text, kCellColumns);
        widths[i] =
            std::max(widths[i], cell.label.size() + columns_of(cell.text));
      }
    }
    for (const auto& row : rows) {
      line(row_text(row, widths, &row == &rows.front()));
    }
    if (shown < table.rows.size()) {
      const auto more = count_of(table.rows.size() - shown, "more row");
      line(fmt::format("  ({} in gate.md)", more));
    }
    line();
  }

 private:
  std::string row_text(
      const std::vector<Cell>& row,
      const std::vector<std::size_t>& widths,
      bool is_header) const {
    std::string text;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const auto& cell = row[i];
      text += "  ";
      if (!cell.label.empty()) {
        text += paint(cell.label, row_of(cell.status).color);
      }
      text += is_header ? paint(cell.text, "2") : cell.text;
      text.append(widths[i] - cell.label.size() - columns_of(cell.text), ' ');
    }
    return text;
  }

  std::ostream& out_;
  bool color_;
};

void print_findings(Screen& screen, const Gate& gate) {
  const auto failing = failing_findings(gate);
  for (const auto& finding : failing | std::views::take(kFindingsShown)) {
    screen.line(
        screen.paint(finding_title(finding), row_of(Status::kFail).color) +
        ", " + finding_extent(gate, finding));
    for (const auto& line : finding_lines(finding, kDetailLines)) {
      screen.line("  " + line);
    }
    screen.line();
  }
  if (failing.size() > kFindingsShown) {
    screen.table(further_findings(gate, kFindingsShown), 2 * kDetailRows);
  }
}

} // namespace

void print_report(
    const Gate& gate,
    const ReportOptions& options,
    std::ostream& out) {
  Screen screen(out, options.color);
  if (!options.tables_only) {
    print_findings(screen, gate);
    for (const auto& table : detail_tables(gate)) {
      screen.table(
          table, table.title == "Runners" ? table.rows.size() : kDetailRows);
    }
  }
  screen.line(screen.paint(headline(gate), "1"));
  screen.line();
  for (const auto& table : gate_tables(gate)) {
    screen.table(table, table.rows.size());
  }
  screen.paragraph(kLegend);
  for (const auto& note : gate.notes) {
    screen.paragraph(one_line(note, 1000));
  }
  screen.line();
  for (const auto& problem : gate.problems) {
    screen.line(
        screen.paint("Unmet: ", row_of(Status::kUnverified).color) +
        one_line(problem, 1000));
  }
  if (!options.tables_only) {
    screen.line(
        "Wrote gate.md, report.html, results.json and junit.xml to " +
        one_line(options.out.string(), 1000));
  }
  const auto& status = row_of(gate.status());
  screen.line(
      screen.paint(status.conclusion, status.color) + ": " +
      verdict_summary(gate));
  out.flush();
}

} // namespace mpsgate::reports
