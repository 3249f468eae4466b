#include <ATen/Context.h>

#include "fixtures/counters.h"
#include "fixtures/metal/metal.h"
#include "harness/engine/device/device.h"
#include "harness/engine/worker/worker.h"
#include "harness/python/bindings/bindings.h"

namespace mpsgate::python {
namespace {

// No supervisor stands behind Python to survive a crash on an invalid call, and
// the number of threads is the user's.
Context set_up_for_python(std::string name, std::vector<std::string> paths) {
  return set_up(
      {.device = std::move(name),
       .libraries = std::move(paths),
       .send_invalid_calls = false,
       .cpu_threads = 0});
}

void bind_metal(py::module_& module) {
  using Sizes = std::vector<std::int64_t>;

  py::class_<metal::Library>(module, "MetalLibrary")
      .def(py::init([](const std::string& source) {
        return metal::compile(source);
      }));

  py::class_<metal::Kernel>(module, "MetalKernel")
      .def(py::init([](const metal::Library& library, const std::string& name) {
        return metal::build_kernel(library, name);
      }))
      .def(
          "launch",
          [](const metal::Kernel& self, std::vector<at::Tensor> buffers,
             Sizes threads, Sizes group) {
            metal::launch(
                self,
                {std::move(buffers), std::move(threads), std::move(group)});
          });

  module.def("default_generator", [](c10::Device device) {
    return at::globalContext().defaultGenerator(device);
  });
  module.def("take_device_notes", &take_device_notes);
}

} // namespace

void bind_devices(py::module_& module) {
  bind_metal(module);
  module.def("load_libraries", &load_libraries, WithoutGil());
  module.def("set_up", &set_up_for_python, WithoutGil());
  module.def("describe_host", &describe_host);
  module.def("synchronize", &synchronize, WithoutGil());
  module.def("cpu_fallbacks", &cpu_fallbacks);
  module.def("switch_faults", &switch_faults);
  module.attr("DEFAULT_DEVICE") = kDefaultDevice;
  module.def("worker_main", &worker_main, WithoutGil());
}

} // namespace mpsgate::python
