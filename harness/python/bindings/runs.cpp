#include <algorithm>
#include <sstream>

#include "harness/python/bindings/bindings.h"
#include "reports/report.h"
#include "reports/run_folder.h"

namespace mpsgate::python {
namespace {

void add(
    RunWriter& writer,
    const std::string& suite,
    std::string id,
    Outcome outcome) {
  auto& suites = writer.manifest().suites;
  if (std::ranges::count(suites, suite, &SuiteInfo::name) == 0) {
    suites.push_back({suite});
  }
  writer.add(
      {.suite = suite, .id = std::move(id), .outcome = std::move(outcome)});
}

void finish(RunWriter& writer, Runner runner, bool complete) {
  writer.manifest().runner = std::move(runner);
  writer.finish(complete ? RunState::kComplete : RunState::kInterrupted);
}

std::string report(const RunWriter& writer) {
  std::ostringstream text;
  write_reports(
      {.folders = {writer.folder()},
       .out = writer.folder(),
       .own_run = true,
       .tables_only = true},
      text);
  return std::move(text).str();
}

auto read_outcomes(const std::filesystem::path& folder) {
  std::vector<std::pair<std::string, Outcome>> outcomes;
  read_cases(folder / kCasesFile, [&](const CaseResult& result) {
    outcomes.emplace_back(result.id, result.outcome);
  });
  return outcomes;
}

} // namespace

void bind_runs(py::module_& module) {
  py::class_<RunWriter>(module, "RunWriter")
      .def(
          py::init([](std::filesystem::path folder) {
            return std::make_unique<RunWriter>(std::move(folder), Manifest{});
          }),
          "folder"_a)
      .def("add", &add, "suite"_a, "id"_a, "outcome"_a)
      .def("finish", &finish, "runner"_a, "complete"_a)
      .def("write_reports", &report, WithoutGil());
  module.def("read_outcomes", &read_outcomes, "folder"_a);
  module.def("replace_file", &replace_file, "path"_a, "content"_a);
}

} // namespace mpsgate::python
