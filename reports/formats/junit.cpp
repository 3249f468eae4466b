#include <fmt/format.h>
#include <pugixml.hpp>

#include <algorithm>
#include <sstream>

#include "harness/core/text.h"
#include "reports/formats/content.h"
#include "reports/formats/formats.h"

namespace mpsgate::reports {
namespace {

// Some viewers trust these counts and others count the elements.
struct Totals {
  unsigned tests = 0;
  unsigned failures = 0;
  unsigned errors = 0;
  unsigned skipped = 0;
};

class Document {
 public:
  Document() : root_(xml_.append_child("testsuites")) {
    root_.append_attribute("name") = "mpsgate";
  }

  void begin_suite(const std::string& name) {
    end_suite();
    suite_ = root_.append_child("testsuite");
    suite_.append_attribute("name") = one_line(name).c_str();
  }

  // `element` is "failure", "error", "skipped", or empty for a pass.
  void add_test(
      const std::string& name,
      std::string_view element,
      const std::string& message = {},
      const std::string& body = {}) {
    auto test = suite_.append_child("testcase");
    test.append_attribute("classname") = suite_.attribute("name").value();
    test.append_attribute("name") = one_line(name, 1000).c_str();
    test.append_attribute("time") = 0;
    for (auto* totals : {&in_suite_, &in_all_}) {
      ++totals->tests;
      totals->failures += element == "failure" ? 1 : 0;
      totals->errors += element == "error" ? 1 : 0;
      totals->skipped += element == "skipped" ? 1 : 0;
    }
    if (!element.empty()) {
      auto child = test.append_child(std::string(element).c_str());
      child.append_attribute("message") = one_line(message).c_str();
      if (!body.empty()) {
        child.text() = printable(body).c_str();
      }
    }
  }

  std::string finish() {
    end_suite();
    write_totals(root_, in_all_);
    std::ostringstream out;
    xml_.save(out, " ", pugi::format_default, pugi::encoding_utf8);
    return std::move(out).str();
  }

 private:
  static void write_totals(pugi::xml_node node, const Totals& totals) {
    node.append_attribute("tests") = totals.tests;
    node.append_attribute("failures") = totals.failures;
    node.append_attribute("errors") = totals.errors;
    node.append_attribute("time") = 0;
  }

  void end_suite() {
    write_totals(suite_, in_suite_);
    // The common schema has no "skipped" on the root.
    suite_.append_attribute("skipped") = in_suite_.skipped;
    in_suite_ = {};
  }

  pugi::xml_document xml_;
  pugi::xml_node root_;
  pugi::xml_node suite_;
  Totals in_suite_;
  Totals in_all_;
};

void add_test(
    Document& document,
    const std::string& name,
    const TestTally& test) {
  const auto& [counts, id, outcome] = test;
  const auto message =
      fmt::format("{} {}", row_of(outcome.verdict).label, outcome.cause);
  if (counts.failed() > 0) {
    document.add_test(
        name, outcome.verdict == Verdict::kFail ? "failure" : "error",
        fmt::format(
            "{} ({} of {})", message, with_commas(counts.failed()),
            count_of(counts.total(), "case")),
        id + '\n' + outcome.detail);
  } else {
    document.add_test(name, counts.passed() > 0 ? "" : "skipped", message);
  }
}

void add_suite(
    Document& document,
    const RunnerTally& runner,
    const std::string& name,
    const SuiteOnRunner& cell) {
  document.begin_suite(
      fmt::format("{} on {}", name, runner_label(runner.runner)));
  const auto suite = runner.suites.find(name);
  if (suite == runner.suites.end() || cell.status == Status::kMissing) {
    document.add_test(
        name, "skipped",
        fmt::format("{}: {}", row_of(cell.status).label, cell.why));
  }
  if (suite == runner.suites.end()) {
    return;
  }
  std::map<std::string_view, const TestTally*> sorted;
  for (const auto& [test_name, test] : suite->second.tests) {
    sorted.emplace(test_name, &test);
  }
  for (const auto& [test_name, test] : sorted) {
    add_test(document, std::string(test_name), *test);
  }
}

} // namespace

std::string to_junit(const Gate& gate) {
  Document document;
  // Without these, a viewer would show an unverified gate as green.
  document.begin_suite("gate");
  for (const auto& problem : gate.problems) {
    document.add_test(problem, "error", "UNVERIFIED", problem);
  }
  if (gate.problems.empty()) {
    document.add_test("requirements", "");
  }
  for (const auto& row : gate.suites) {
    for (std::size_t i = 0; i < row.runners.size(); ++i) {
      add_suite(document, gate.tally.runners[i], row.name, row.runners[i]);
    }
  }
  return document.finish();
}

} // namespace mpsgate::reports
