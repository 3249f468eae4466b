#include "harness/core/result.h"
#include "harness/python/bindings/bindings.h"

namespace mpsgate::python {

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
      .def_static("fail", &Outcome::fail, "kind"_a, "detail"_a)
      .def_static("skip", &Outcome::skip, "reason"_a, "detail"_a = "")
      .def_readwrite("verdict", &Outcome::verdict)
      .def_readwrite("cause", &Outcome::cause)
      .def_readwrite("detail", &Outcome::detail)
      .def_property_readonly("failed", [](const Outcome& outcome) {
        return row_of(outcome.verdict).fails_gate;
      });

  py::class_<Runner>(module, "Runner")
      .def(py::init())
      .def_readwrite("name", &Runner::name)
      .def_readwrite("device", &Runner::device)
      .def_readwrite("chip", &Runner::chip)
      .def_readwrite("gpu_family", &Runner::gpu_family)
      .def_readwrite("os", &Runner::os)
      .def_readwrite("torch", &Runner::torch)
      .def_readwrite("is_virtual", &Runner::is_virtual)
      .def_readwrite("simulated", &Runner::simulated)
      .def_readwrite("source", &Runner::source);
}

} // namespace mpsgate::python
