#include <fmt/format.h>
#include <fmt/ranges.h>
#include <inja/inja.hpp>

#include <algorithm>
#include <ranges>

#include "harness/core/text.h"
#include "reports/embedded.h"
#include "reports/formats/formats.h"

namespace mpsgate::reports {
namespace {

using PageJson = nlohmann::json;

constexpr std::size_t kMaxDetailRows = 1000;
constexpr std::size_t kPageCellColumns = 20'000; // room to name every op
constexpr std::size_t kPageLines = 60;

std::string page_file(std::string_view name) {
  const auto files = embedded_files();
  return std::string(
      std::ranges::find(
          files, fmt::format("reports/page/{}", name), &EmbeddedFile::path)
          ->text);
}

PageJson printable_list(const std::vector<std::string>& texts) {
  auto list = PageJson::array();
  for (const auto& text : texts) {
    list.push_back(one_line(text, 1000));
  }
  return list;
}

PageJson table_json(const Table& table, std::size_t max_rows) {
  auto rows = PageJson::array();
  for (const auto& row : table.rows | std::views::take(max_rows)) {
    auto& cells = rows.emplace_back(PageJson::array());
    for (const auto& cell : row) {
      cells.push_back(
          {{"text", one_line(cell.text, kPageCellColumns)},
           {"status", cell.label},
           {"code", cell.is_code}});
    }
  }
  const auto left_out = table.rows.size() - rows.size();
  return {
      {"title", table.title},
      {"header", printable_list(table.header)},
      {"rows", std::move(rows)},
      {"left_out", left_out}};
}

PageJson finding_card(const Gate& gate, const FindingGroup& finding) {
  const auto& result = finding.examples.front().result;
  // The plainest case is often a single element, which makes no picture.
  const auto map_size = [](const Example& example) {
    return example.result.outcome.wrong_map.size();
  };
  const auto& drawn =
      std::ranges::max_element(finding.examples, {}, map_size)->result;
  const auto* known = finding.known;
  const auto note = known == nullptr
      ? ""
      : fmt::format("{} ({})", known->reason, known->place);
  const auto lines = finding_lines(finding, kPageLines);
  // Any other scheme, such as javascript:, stays text.
  const bool has_link = known != nullptr &&
      (known->link.starts_with("https://") ||
       known->link.starts_with("http://"));
  return {
      {"title", finding_title(finding)},
      {"status", row_of(finding.verdict).label},
      {"extent", finding_extent(gate, finding)},
      {"ops", finding.ops},
      {"text", fmt::to_string(fmt::join(lines, "\n"))},
      {"script", printable(result.script)},
      {"map", drawn.outcome.wrong_map.substr(0, 1000)},
      {"mapOf", one_line(drawn.id)},
      {"known", one_line(note, 1000)},
      {"link", has_link ? known->link : ""}};
}

// Five numbers for each dtype of an op: column, passed, failed, known, skipped.
PageJson heat_map_json(
    const RunnerTally& runner,
    const std::vector<std::string>& dtypes) {
  auto ops = PageJson::object();
  for (const auto& [op, by_dtype] : runner.by_op_and_dtype) {
    auto& cells = ops[op] = PageJson::array();
    for (const auto& [dtype, counts] : by_dtype) {
      cells.push_back(std::ranges::lower_bound(dtypes, dtype) - dtypes.begin());
      for (const auto cases :
           {counts.passed(), counts.failed(), counts[Verdict::kXfail],
            counts[Verdict::kSkip]}) {
        cells.push_back(cases);
      }
    }
  }
  auto skips = PageJson::object();
  for (const auto& [name, suite] : runner.suites) {
    for (const auto& [reason, skipped] : suite.skips) {
      for (const auto& op : skipped.ops) {
        skips[op].push_back(one_line(reason, 120));
      }
    }
  }
  return {
      {"name", runner_label(runner.runner)},
      {"ops", std::move(ops)},
      {"skips", std::move(skips)}};
}

// What the script draws. Its size depends on ops and findings, not on cases.
std::string script_data(const Gate& gate) {
  std::set<std::string> seen;
  for (const auto& runner : gate.tally.runners) {
    for (const auto& [op, by_dtype] : runner.by_op_and_dtype) {
      for (const auto& [dtype, counts] : by_dtype) {
        seen.insert(dtype);
      }
    }
  }
  const std::vector<std::string> dtypes(seen.begin(), seen.end());
  PageJson data{
      {"dtypes", dtypes},
      {"runners", PageJson::array()},
      {"findings", PageJson::array()}};
  for (const auto& runner : gate.tally.runners) {
    if (!runner.by_op_and_dtype.empty()) {
      data["runners"].push_back(heat_map_json(runner, dtypes));
    }
  }
  const auto& findings = gate.tally.findings;
  for (const auto& finding : findings | std::views::take(kMaxFindings)) {
    data["findings"].push_back(finding_card(gate, finding));
  }
  data["findingCount"] = findings.size();
  return data.dump(-1, ' ', false, PageJson::error_handler_t::replace);
}

} // namespace

std::string to_html(const Gate& gate) {
  PageJson page{
      {"verdict", row_of(gate.status()).conclusion},
      {"summary", verdict_summary(gate)},
      {"headline", headline(gate)},
      {"legend", kLegend},
      {"problems", printable_list(gate.problems)},
      {"notes", printable_list(gate.notes)},
      {"gate_tables", PageJson::array()},
      {"detail_tables", PageJson::array()},
      {"data", script_data(gate)}};
  for (const auto& table : gate_tables(gate)) {
    page["gate_tables"].push_back(table_json(table, table.rows.size()));
  }
  for (const auto& table : detail_tables(gate)) {
    page["detail_tables"].push_back(table_json(table, kMaxDetailRows));
  }
  inja::Environment environment;
  environment.set_html_autoescape(true);
  environment.set_trim_blocks(true);
  environment.set_lstrip_blocks(true);
  environment.set_search_included_templates_in_files(false);
  for (const auto* name : {"report.css", "report.js", "table.html"}) {
    environment.include_template(name, environment.parse(page_file(name)));
  }
  return environment.render(page_file("report.html"), page);
}

} // namespace mpsgate::reports
