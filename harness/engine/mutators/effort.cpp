#include "harness/engine/mutators/effort.h"

#include <ATen/core/dispatch/Dispatcher.h>

namespace mpsgate::engine {
namespace {

constexpr Effort kLight{2, 2, 0, 4, 0, 0};
constexpr Effort kQuick{3, 5, 2, 8, 10, 1025};
constexpr Effort kFull{40, 12, 4, 12, 30, 4097, true};

// An alias or a formula in other ops has no kernel of its own, and those ops
// have their own cases. The layers of a network choose their kernel by device.
bool is_only_a_formula(const Target& target) {
  auto handle =
      c10::Dispatcher::singleton().findSchema(target.schema.operator_name());

  return handle && !handle->hasKernelForDispatchKey(c10::DispatchKey::CPU) &&
      handle->hasKernelForDispatchKey(
          c10::DispatchKey::CompositeImplicitAutograd) &&
      !target.traits.has(kOwnKernels);
}

} // namespace

Effort effort_for(const Target& target, Level level) {
  if (is_only_a_formula(target)) {
    return level == Level::kFull ? kQuick : kLight;
  }
  Effort effort = level == Level::kFull ? kFull : kQuick;
  if (target.traits.has(kFastPaths)) {
    effort.bases += 3;
    effort.fast_paths = true;
  }
  return effort;
}

} // namespace mpsgate::engine
