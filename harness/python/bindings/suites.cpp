#include "harness/engine/suite.h"
#include "harness/python/bindings/bindings.h"
#include "suites/inductor/sweep.h"

namespace mpsgate::python {
namespace {

// The registry outlives the interpreter, so it must never release a callable.
template <typename Function>
Function immortal(Function function) {
  if (!function) {
    return {};
  }
  return std::ref(*new Function(std::move(function)));
}

void register_python_suite(
    std::string name,
    std::string summary,
    decltype(Suite::groups) groups,
    decltype(Suite::cases) cases,
    bool groups_are_ops,
    decltype(Suite::rebuild) rebuild) {
  register_suite({
      .name = std::move(name),
      .summary = std::move(summary),
      .groups = immortal(std::move(groups)),
      .cases = immortal(std::move(cases)),
      .groups_are_ops = groups_are_ops,
      .rebuild = immortal(std::move(rebuild)),
  });
}

} // namespace

void bind_suites(py::module_& module) {
  py::native_enum<Level>(module, "Level", "enum.IntEnum")
      .value("SMOKE", Level::kSmoke)
      .value("QUICK", Level::kQuick)
      .value("FULL", Level::kFull)
      .finalize();
  py::native_enum<Hazard>(module, "Hazard", "enum.Enum")
      .value("NONE", Hazard::kNone)
      .value("LARGE", Hazard::kLarge)
      .value("HANG", Hazard::kHang)
      .value("THREADS", Hazard::kThreads)
      .finalize();

  py::class_<Plan>(module, "Plan")
      .def(
          py::init<Level, std::uint64_t>(), "level"_a = Level::kQuick,
          "seed"_a = 0)
      .def_readonly("level", &Plan::level)
      .def_readonly("seed", &Plan::seed);

  py::class_<Context>(module, "Context")
      .def(py::init())
      .def(py::init<const Context&>())
      .def(
          "blame_device",
          [](const Context& self) { self.enter(Phase::kDevice); })
      .def_readwrite("device", &Context::device)
      .def_readwrite("runner", &Context::runner)
      .def_readwrite("seed", &Context::seed)
      .def_readwrite("send_invalid_calls", &Context::send_invalid_calls);

  py::class_<Case>(module, "Case")
      .def(
          py::init([](std::string id, decltype(Case::run) run, std::string op,
                      std::string dtype, Hazard hazard) {
            return Case{
                std::move(id), std::move(op), std::move(dtype), std::move(run),
                hazard};
          }),
          "id"_a, "run"_a, "op"_a = "", "dtype"_a = "",
          "hazard"_a = Hazard::kNone);

  module.def(
      "register_suite", &register_python_suite, "name"_a, "summary"_a,
      "groups"_a, "cases"_a, "groups_are_ops"_a = false,
      "rebuild"_a = py::none());

  module.def("swept_ops", &inductor::swept_ops);
  module.def("swept_calls", &inductor::swept_calls);
  module.def("compiled_shape", &inductor::compiled_shape);
}

} // namespace mpsgate::python
