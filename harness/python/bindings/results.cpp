#include <algorithm>
#include <sstream>

#include "harness/python/bindings/bindings.h"
#include "reports/report.h"
#include "reports/runs/run_folder.h"
#include "reports/sentences.h"

namespace mpsgate::python {
namespace {

// An oracle's finding gets its sentence only when someone reads it.
std::string& detail_of(Outcome& outcome) {
  put_into_words(outcome);
  return outcome.detail;
}

void add(
    RunWriter& writer,
    const std::string& suite,
    std::string id,
    Outcome outcome) {
  auto& suites = writer.manifest().suites;
  if (std::ranges::count(suites, suite, &SuiteInfo::name) == 0) {
    suites.push_back({suite});
  }
  put_into_words(outcome);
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

void bind_results(py::module_& module) {
  py::native_enum<Verdict> verdict(module, "Verdict", "enum.Enum");
  for (std::size_t index = 0; index < kVerdicts.size(); ++index) {
    const std::string label(kVerdicts.at(index).label);
    verdict.value(label.c_str(), static_cast<Verdict>(index));
  }
  verdict.finalize();

  py::class_<Outcome>(module, "Outcome")
      .def(
          py::init<Verdict, std::string, std::string>(), "verdict"_a,
          "cause"_a = "", "detail"_a = "")
      .def_static("passed", &Outcome::pass, "observed"_a = "")
      .def_static("fail", &Outcome::fail, "cause"_a, "detail"_a)
      .def_static("skip", &Outcome::skip, "reason"_a, "detail"_a = "")
      .def_readwrite("verdict", &Outcome::verdict)
      .def_readwrite("cause", &Outcome::cause)
      .def_property(
          "detail", [](Outcome& self) { return detail_of(self); },
          [](Outcome& self, std::string text) {
            detail_of(self) = std::move(text);
          })
      .def_property_readonly("failed", [](const Outcome& outcome) {
        return row_of(outcome.verdict).fails_gate;
      });

  py::class_<Runner>(module, "Runner")
      .def_readwrite("name", &Runner::name)
      .def_readwrite("device", &Runner::device)
      .def_readwrite("chip", &Runner::chip)
      .def_readwrite("gpu_family", &Runner::gpu_family)
      .def_readwrite("os", &Runner::os)
      .def_readwrite("torch", &Runner::torch)
      .def_readwrite("is_virtual", &Runner::is_virtual)
      .def_readwrite("simulated", &Runner::simulated)
      .def_readwrite("source", &Runner::source);

  py::class_<RunWriter>(module, "RunWriter")
      .def(py::init([](std::filesystem::path folder) {
        return std::make_unique<RunWriter>(std::move(folder), Manifest{});
      }))
      .def("add", &add)
      .def("finish", &finish)
      .def("write_reports", &report, WithoutGil());
  module.def("read_outcomes", &read_outcomes);
  module.def("replace_file", &replace_file);
}

} // namespace mpsgate::python
