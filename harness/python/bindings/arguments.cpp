#include "harness/python/bindings/arguments.h"

#include <fmt/format.h>
#include <torch/csrc/jit/python/pybind_utils.h>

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

} // namespace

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

} // namespace mpsgate::python
