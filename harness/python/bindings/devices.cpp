#include "fixtures/faults/faults.h"
#include "harness/engine/device/device.h"
#include "harness/engine/worker/worker.h"
#include "harness/python/bindings/bindings.h"

namespace mpsgate::python {
namespace {

void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const DeviceUnavailable& error) {
    const auto errors = py::module_::import("mpsgate.errors");
    py::set_error(errors.attr("DeviceUnavailable"), error.what());
  } catch (const SetupError& error) {
    py::set_error(PyExc_ValueError, error.what());
  }
}

void enable_faults(const std::string& names, const std::string& device) {
  if (const char* error =
          mpsgate_faults_enable(names.c_str(), device.c_str())) {
    throw py::value_error(error);
  }
}

} // namespace

void bind_devices(py::module_& module) {
  py::register_local_exception_translator(&translate);
  module.def("load_libraries", &load_libraries, "paths"_a, WithoutGil());
  module.def("open_device", &open_device, "name"_a, WithoutGil());
  module.def("describe_host", &describe_host, "device_name"_a);
  module.def("synchronize", &synchronize, "device"_a, WithoutGil());
  module.def("cpu_fallbacks", &cpu_fallbacks);
  module.def("enable_faults", &enable_faults, "names"_a, "device"_a);
  module.def("disable_faults", &mpsgate_faults_disable);
  module.def("worker_main", &worker_main, WithoutGil());
}

} // namespace mpsgate::python
