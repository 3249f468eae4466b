#pragma once

#include <pybind11/functional.h>
#include <pybind11/native_enum.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>
#include <torch/csrc/utils/pybind.h>

// One function per topic, each in a file of that name and called from
// module.cpp. harness/python/mpsgate/_engine.pyi declares what they add.
namespace mpsgate::python {

using pybind11::literals::operator""_a;
using WithoutGil = py::call_guard<py::gil_scoped_release>;

void bind_results(py::module_& module);
void bind_suites(py::module_& module);
void bind_targets(py::module_& module);
void bind_calls(py::module_& module);
void bind_checks(py::module_& module);
void bind_devices(py::module_& module);

} // namespace mpsgate::python
