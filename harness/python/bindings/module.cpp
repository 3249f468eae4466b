#include <torch/csrc/Exceptions.h>

#include "harness/python/bindings/bindings.h"

PYBIND11_MODULE(_engine, module) {
  using namespace mpsgate::python;

  // torch's own translator is only shared with modules of its pybind11 version.
  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(error);
    } catch (const c10::Error&) {
      torch::translate_exception_to_python(error);
    }
  });

  bind_results(module);
  bind_suites(module);
  bind_targets(module);
  bind_calls(module);
  bind_checks(module);
  bind_devices(module);
  bind_runs(module);
  bind_metal(module);
}
