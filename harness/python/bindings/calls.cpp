#include "harness/core/text.h"
#include "harness/engine/calls/case_id.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/cases/cases.h"
#include "harness/engine/mutators/mutators.h"
#include "harness/python/bindings/bindings.h"

namespace mpsgate::python {
namespace {

// For each operand, the call with that operand in the first layout of each of
// these arrangements. kContiguous there means an offset.
auto in_layouts(
    const Call& call,
    const Target& target,
    const std::set<Arrangement>& wanted) {
  const Base base{call, target, {}, Level::kFull};
  std::vector<std::map<Arrangement, Call>> calls;
  for (const Slot& slot : slots_of(call)) {
    auto& own = calls.emplace_back();
    for (const auto& mutation :
         layout_mutations(base, slot, Breadth::kEveryDim)) {
      const Call mutated = base.with(mutation);
      const Layout& layout = slot.in(mutated)->layout;
      if (wanted.contains(layout.arrangement) && !layout.conj) {
        own.emplace(layout.arrangement, mutated);
      }
    }
  }
  return calls;
}

// Retypes the first operand, and those of the same dtype. to_dtype would pass
// over a mask there, unless it is called `self`.
Call in_dtype(Call call, const Target& target, at::ScalarType dtype) {
  auto first = std::ranges::find(
      call.arguments, slots_of(call).at(0).argument, &Argument::name);
  std::string name = std::exchange(first->name, "self");
  to_dtype(dtype, target.traits)(call);
  first->name = std::move(name);
  return call;
}

// Resizes dim 0 of the first operand, and of those that agree with it there.
// Axes would ask the CPU which sizes are tied, and an extension may have no
// CPU kernel.
Call with_first_size(Call call, std::int64_t size) {
  const std::int64_t old = operands_of(call).at(0)->sizes.at(0);
  for (const Slot& slot : slots_of(call)) {
    if (Operand& operand = *slot.in(call);
        !operand.sizes.empty() && operand.sizes[0] == old) {
      set_size(call, {slot, 0}, size);
      operand.layout = {};
    }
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
  py::class_<Call>(module, "Call")
      .def(py::init([](std::string_view id) { return parse_id(id); }), "id"_a)
      .def(py::init<const Call&>(), "call"_a)
      .def_property_readonly("id", &to_id)
      .def_property_readonly("dtype", &main_dtype)
      .def_readwrite("op", &Call::op)
      .def_readwrite("history", &Call::history);

  module.def("base_name", &op_base_name);
  module.def("in_layouts", &in_layouts);
  module.def("in_dtype", &in_dtype);
  module.def("with_first_size", &with_first_size);
  module.def("without_data", &without_data, WithoutGil());
  module.def("mps_dtypes", [] { return kMpsDtypes; });
}

} // namespace mpsgate::python
