#include <ATen/Context.h>

#include "fixtures/metal/metal.h"

#include "fixtures/counters.h"
#include "harness/python/bindings/bindings.h"
#include "suites/inductor/sweep.h"

namespace mpsgate::python {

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

  module.def("swept_ops", &inductor::swept_ops);
  module.def("swept_calls", &inductor::swept_calls);
  module.def("compiled_shape", &inductor::compiled_shape);
}

} // namespace mpsgate::python
