#include "harness/engine/calls/case_id.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/cases/cases.h"
#include "harness/python/bindings/arguments.h"

namespace mpsgate::python {
namespace {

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

void bind_layouts(py::module_& module) {
  py::native_enum<Arrangement>(module, "Arrangement", "enum.Enum")
      .value("CONTIGUOUS", Arrangement::kContiguous)
      .value("TRANSPOSED", Arrangement::kTransposed)
      .value("REVERSED", Arrangement::kReversed)
      .value("CHANNELS_LAST", Arrangement::kChannelsLast)
      .value("STEPPED", Arrangement::kStepped)
      .value("SLICED", Arrangement::kSliced)
      .value("EXPANDED", Arrangement::kExpanded)
      .finalize();
  py::class_<Layout>(module, "Layout")
      .def(
          py::init([](Arrangement arrangement, int dim, int offset) {
            return Layout{
                .arrangement = arrangement, .dim = dim, .offset = offset};
          }),
          "arrangement"_a = Arrangement::kContiguous, "dim"_a = 0,
          "offset"_a = 0);
  module.def(
      "geometry_of",
      [](const Layout& layout, const std::vector<std::int64_t>& sizes) {
        const Geometry made = geometry_of(layout, sizes);
        return std::tuple(made.strides, made.offset, made.buffer_size);
      });
}

} // namespace

void bind_calls(py::module_& module) {
  py::native_enum<Variant>(module, "Variant", "enum.Enum")
      .value("AS_WRITTEN", Variant::kAsWritten)
      .value("IN_PLACE", Variant::kInPlace)
      .value("CLONE_IN_PLACE", Variant::kCloneInPlace)
      .value("OUT", Variant::kOut)
      .value("OUT_RESIZED", Variant::kOutResized)
      .value("GRAD", Variant::kGrad)
      .finalize();
  py::native_enum<History>(module, "History", "enum.Enum")
      .value("NONE", History::kNone)
      .value("REPEATED", History::kRepeated)
      .value("CHAINED", History::kChained)
      .value("DIRTY_ALLOCATOR", History::kDirtyAllocator)
      .value("THREADS", History::kThreads)
      .value("LEAK", History::kLeak)
      .value("SOURCE_FREED", History::kSourceFreed)
      .finalize();

  bind_layouts(module);
  py::class_<Operand>(module, "Operand")
      .def_readwrite("dtype", &Operand::dtype)
      .def_readwrite("sizes", &Operand::sizes)
      .def_readwrite("layout", &Operand::layout);

  py::class_<Call>(module, "Call")
      .def(py::init([](std::string_view id) { return parse_id(id); }), "id"_a)
      .def(py::init<const Call&>(), "call"_a)
      .def_property_readonly("id", &to_id)
      .def_property_readonly("dtype", &main_dtype)
      .def_property_readonly("operands", py::overload_cast<Call&>(&operands_of))
      .def_readwrite("op", &Call::op)
      .def_readwrite("variant", &Call::variant)
      .def_readwrite("history", &Call::history);

  module.def("base_name", &base_name, "op"_a);
  module.def(
      "describe", &describe_arguments, "target"_a, "args"_a,
      "kwargs"_a = py::dict());
  module.def("without_data", &without_data, "call"_a, WithoutGil());
  module.def("mps_dtypes", [] { return kMpsDtypes; });
}

} // namespace mpsgate::python
