#include <torch/csrc/Exceptions.h>

#include "harness/engine/device/device.h"
#include "harness/python/bindings/bindings.h"

PYBIND11_MODULE(_engine, module) {
  using namespace mpsgate::python;

  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(error);
    } catch (const c10::Error&) {
      // torch shares its translator only with modules of its pybind11 version.
      torch::translate_exception_to_python(error);
    } catch (const DeviceUnavailable& absent) {
      const auto errors = py::module_::import("mpsgate.errors");
      py::set_error(errors.attr("DeviceUnavailable"), absent.what());
    } catch (const SetupError& mistake) {
      py::set_error(PyExc_ValueError, mistake.what());
    }
  });

  bind_results(module);
  bind_suites(module);
  bind_targets(module);
  bind_calls(module);
  bind_checks(module);
  bind_devices(module);
}
