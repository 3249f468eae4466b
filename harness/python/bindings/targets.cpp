#include <torch/csrc/jit/frontend/function_schema_parser.h>

#include "harness/python/bindings/arguments.h"

namespace mpsgate::python {
namespace {

// The oracles tell a missing op or dtype from a bug by torch's C++ exception
// types, so an exception that passed through Python gets its type back.
[[noreturn]] void rethrow_as_torch(const py::error_already_set& error) {
  const std::string text = py::str(error.value());
  const std::string type = py::str(error.type().attr("__name__"));
  if (error.matches(PyExc_KeyboardInterrupt)) {
    // The engine catches what a target throws; this raises it again after.
    PyErr_SetInterrupt();
  }
  TORCH_CHECK_NOT_IMPLEMENTED(!error.matches(PyExc_NotImplementedError), text);
  TORCH_CHECK_TYPE(!error.matches(PyExc_TypeError), text);
  TORCH_CHECK_INDEX(!error.matches(PyExc_IndexError), text);
  TORCH_CHECK_VALUE(!error.matches(PyExc_ValueError), text);
  TORCH_CHECK(!error.matches(PyExc_RuntimeError), text);
  TORCH_CHECK(false, type, ": ", text);
}

// The engine copies, calls and drops the result without holding the GIL.
std::function<void(Stack&)> boxed(
    const c10::FunctionSchema& schema,
    py::function function) {
  const std::shared_ptr<py::function> held(
      new py::function(std::move(function)), [](py::function* last) {
        const py::gil_scoped_acquire gil;
        delete last;
      });
  return [schema, held](Stack& stack) {
    const py::gil_scoped_acquire gil;
    try {
      call_with_stack(*held, schema, stack);
    } catch (const py::error_already_set& error) {
      rethrow_as_torch(error);
    }
  };
}

Target make_target(
    const std::string& schema,
    py::function on_device,
    py::function reference,
    Traits traits) {
  const c10::FunctionSchema parsed = torch::jit::parseSchema(schema);
  return {
      .schema = parsed,
      .on_device = boxed(parsed, std::move(on_device)),
      .reference = boxed(parsed, std::move(reference)),
      .traits = std::move(traits),
  };
}

} // namespace

void bind_targets(py::module_& module) {
  py::class_<Traits>(module, "Traits")
      .def(py::init())
      .def_readwrite("name", &Traits::name)
      .def_readwrite("pointwise", &Traits::pointwise)
      .def_readwrite("random", &Traits::random);

  py::class_<Target>(module, "Target")
      .def(
          py::init(&make_target), "schema"_a, "on_device"_a, "reference"_a,
          "traits"_a = Traits{})
      .def_property_readonly(
          "schema",
          [](const Target& target) { return c10::toString(target.schema); })
      .def_readonly("traits", &Target::traits);

  module.def(
      "target_of", &target_of, "op"_a, py::return_value_policy::reference);
}

} // namespace mpsgate::python
