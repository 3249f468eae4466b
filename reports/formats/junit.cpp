#include <fmt/format.h>
#include <pugixml.hpp>

#include <map>
#include <sstream>

#include "harness/core/text.h"
#include "reports/formats/formats.h"

namespace mpsgate::reports {
namespace {

pugi::xml_node add_suite(pugi::xml_node root, const std::string& name) {
  auto suite = root.append_child("testsuite");
  suite.append_attribute("name") = one_line(name).c_str();
  return suite;
}

// `element` is "failure", "error", "skipped", or null for a pass.
void add_test(
    pugi::xml_node suite,
    const std::string& name,
    const char* element,
    const std::string& message = {},
    const std::string& body = {}) {
  auto test = suite.append_child("testcase");
  test.append_attribute("classname") = suite.attribute("name").value();
  test.append_attribute("name") = one_line(name, 1000).c_str();
  test.append_attribute("time") = 0;
  if (element != nullptr) {
    auto child = test.append_child(element);
    child.append_attribute("message") = one_line(message).c_str();
    if (!body.empty()) {
      child.text() = printable(body).c_str();
    }
  }
}

void add_tests(pugi::xml_node suite, const SuiteTally& tally) {
  for (const auto& [name, test] :
       std::map(tally.tests.begin(), tally.tests.end())) {
    const auto& [counts, id, outcome] = test;
    const auto message =
        fmt::format("{} {}", row_of(outcome.verdict).label, outcome.cause);
    if (counts.failed() == 0) {
      add_test(suite, name, counts.passed() > 0 ? nullptr : "skipped", message);
      continue;
    }
    add_test(
        suite, name, outcome.verdict == Verdict::kFail ? "failure" : "error",
        fmt::format(
            "{} ({} of {})", message, with_commas(counts.failed()),
            count_of(counts.total(), "case")),
        id + '\n' + outcome.detail);
  }
}

// Some viewers trust these counts and others count the elements.
void add_totals(pugi::xml_node node) {
  node.append_attribute("tests") = node.select_nodes(".//testcase").size();
  node.append_attribute("failures") = node.select_nodes(".//failure").size();
  node.append_attribute("errors") = node.select_nodes(".//error").size();
  node.append_attribute("time") = 0;
}

} // namespace

std::string to_junit(const Gate& gate) {
  pugi::xml_document xml;
  auto root = xml.append_child("testsuites");
  root.append_attribute("name") = "mpsgate";
  // Without these, a viewer would show an unverified gate as green.
  const auto requirements = add_suite(root, "gate");
  for (const auto& problem : gate.problems) {
    add_test(requirements, problem, "error", "UNVERIFIED", problem);
  }
  if (gate.problems.empty()) {
    add_test(requirements, "requirements", nullptr);
  }
  for (const auto& row : gate.suites) {
    for (const auto& cell : row.runners) {
      const auto& runner = *cell.runner;
      const auto suite =
          add_suite(root, row.name + " on " + runner_label(runner.runner));
      const bool has_cases = runner.suites.contains(row.name);
      if (!has_cases || cell.status == Status::kMissing) {
        add_test(
            suite, row.name, "skipped",
            fmt::format("{}: {}", row_of(cell.status).label, cell.why));
      }
      if (has_cases) {
        add_tests(suite, runner.suites.at(row.name));
      }
    }
  }
  for (auto suite : root) {
    add_totals(suite);
    // The common schema has no "skipped" on the root.
    suite.append_attribute("skipped") = suite.select_nodes(".//skipped").size();
  }
  add_totals(root);
  std::ostringstream out;
  xml.save(out, " ", pugi::format_default, pugi::encoding_utf8);
  return std::move(out).str();
}

} // namespace mpsgate::reports
