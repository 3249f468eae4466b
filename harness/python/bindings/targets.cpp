#include <fmt/format.h>
#include <torch/csrc/jit/frontend/function_schema_parser.h>
#include <torch/csrc/jit/python/pybind_utils.h>

#include "harness/engine/cases/cases.h"
#include "harness/python/bindings/bindings.h"

// Python functions as targets, and Python arguments as calls. Tensors are
// shared, never copied.
namespace mpsgate::python {
namespace {

c10::IValue to_ivalue(py::handle value, const c10::Argument& parameter) {
  // `x + 2` reaches the dispatcher with a number in a tensor's position.
  const torch::jit::ToIValueAllowNumbersAsTensors allow_numbers(true);
  try {
    return torch::jit::toIValue(value, parameter.real_type(), parameter.N());
  } catch (const std::exception&) {
    throw py::type_error(
        fmt::format(
            "{} must be {}, not {}",
            parameter.name().empty() ? "the result" : parameter.name(),
            parameter.real_type()->str(), Py_TYPE(value.ptr())->tp_name));
  }
}

// A stack holds dtypes, layouts and memory formats as plain integers.
py::object to_python(const c10::IValue& value, const c10::Argument& parameter) {
  c10::TypePtr type = parameter.real_type();
  if (const auto optional = type->cast<c10::OptionalType>()) {
    type = optional->getElementType();
  }
  if (value.isInt()) {
    switch (type->kind()) {
      case c10::TypeKind::ScalarTypeType:
        return py::cast(value.toScalarType());
      case c10::TypeKind::MemoryFormatType:
        return py::cast(value.toMemoryFormat());
      case c10::TypeKind::LayoutType:
        return py::reinterpret_borrow<py::object>(
            reinterpret_cast<PyObject*>(torch::getTHPLayout(value.toLayout())));
      default:
        break;
    }
  }
  return torch::jit::toPyObject(value);
}

// Arguments that are left out take the schema's defaults. Throws TypeError.
Stack to_stack(
    const c10::FunctionSchema& schema,
    const py::tuple& args,
    const py::dict& kwargs) {
  Stack stack;
  std::size_t used = 0;
  for (const c10::Argument& parameter : schema.arguments()) {
    const char* name = parameter.name().c_str();
    if (stack.size() < args.size()) {
      stack.push_back(to_ivalue(args[stack.size()], parameter));
      ++used;
    } else if (kwargs.contains(name)) {
      stack.push_back(to_ivalue(kwargs[name], parameter));
      ++used;
    } else if (parameter.default_value()) {
      stack.push_back(*parameter.default_value());
    } else {
      throw py::type_error(
          fmt::format("{} is missing its argument {}", schema.name(), name));
    }
  }
  if (used != args.size() + kwargs.size()) {
    throw py::type_error(
        fmt::format("too many arguments for {}", c10::toString(schema)));
  }
  return stack;
}

// Replaces the arguments on the stack with the function's results.
void call_with_stack(
    const py::function& function,
    const c10::FunctionSchema& schema,
    Stack& stack) {
  py::list args;
  py::dict kwargs;
  for (std::size_t index = 0; index < stack.size(); ++index) {
    const c10::Argument& parameter = schema.arguments().at(index);
    py::object value = to_python(stack[index], parameter);
    if (parameter.kwarg_only()) {
      kwargs[parameter.name().c_str()] = std::move(value);
    } else {
      args.append(std::move(value));
    }
  }
  stack.clear();

  const py::object result = function(*args, **kwargs);
  const auto& returns = schema.returns();
  if (returns.size() == 1) {
    stack.push_back(to_ivalue(result, returns.front()));
  } else if (!returns.empty()) {
    const py::tuple results(result);
    if (results.size() != returns.size()) {
      throw py::type_error(
          fmt::format(
              "expected {} results, not {}", returns.size(), results.size()));
    }
    for (std::size_t index = 0; index < returns.size(); ++index) {
      stack.push_back(to_ivalue(results[index], returns[index]));
    }
  }
}

std::optional<Call> describe_arguments(
    const Target& target,
    const py::tuple& args,
    const py::dict& kwargs) {
  const Stack stack = to_stack(target.schema, args, kwargs);
  const py::gil_scoped_release without_gil;
  auto call = describe(target.schema, stack);
  // Gradients are a variant of their own, and a leaf refuses in-place ops.
  for (Operand* operand : call ? operands_of(*call) : std::vector<Operand*>{}) {
    operand->requires_grad = false;
  }
  return call;
}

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
      .def_property(
          "name", [](const Traits& traits) { return traits.name; },
          [](Traits& traits, const std::string& name) {
            traits.name = name;
            traits.rules = traits_of(name).rules;
          })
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

  module.def("target_of", &target_of, py::return_value_policy::reference);
  module.def(
      "describe", &describe_arguments, "target"_a, "args"_a,
      "kwargs"_a = py::dict());
}

} // namespace mpsgate::python
