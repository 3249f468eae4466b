#pragma once

#include "harness/engine/calls/target.h"
#include "harness/python/bindings/bindings.h"

// Between Python's arguments and a dispatcher stack. Tensors are shared, never
// copied. The caller holds the GIL.
namespace mpsgate::python {

// Arguments that are left out take the schema's defaults. Throws TypeError.
Stack to_stack(
    const c10::FunctionSchema& schema,
    const py::tuple& args,
    const py::dict& kwargs);

// Replaces the arguments on the stack with the function's results.
void call_with_stack(
    const py::function& function,
    const c10::FunctionSchema& schema,
    Stack& stack);

} // namespace mpsgate::python
