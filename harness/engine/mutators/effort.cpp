#include "harness/engine/mutators/effort.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include "oracles/names.h"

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
  const auto& name = target.traits.name;
  return handle && !handle->hasKernelForDispatchKey(c10::DispatchKey::CPU) &&
      handle->hasKernelForDispatchKey(
          c10::DispatchKey::CompositeImplicitAutograd) &&
      !is_one_of(
             name,
             {"matmul",
              "einsum",
              "pad",
              "linear",
              "softmax",
              "log_softmax",
              "prelu",
              "argsort",
              "embedding_bag",
              "grid_sampler",
              "repeat_interleave",
              "fft_fft",
              "fft_rfft",
              "fft_irfft",
              "fft_fftn",
              "stft",
              "cdist",
              "one_hot",
              "log_sigmoid",
              "contiguous",
              "reshape",
              "linalg_inv",
              "linalg_cholesky",
              "linalg_solve",
              "linalg_det",
              "linalg_svd",
              "linalg_eigh",
              "linalg_lu_factor"}) &&
      !(name.starts_with("conv") ||
        has_any_of(
            name,
            {"batch_norm", "layer_norm", "group_norm", "instance_norm",
             "rms_norm", "attention", "pool", "upsample", "nll_loss",
             "cross_entropy"}));
}

// A network's time goes into these, so each has many kernels, chosen by shape.
bool has_fast_paths(const Traits& traits) {
  return traits.name.starts_with("conv") ||
      traits.name.ends_with("attention") ||
      is_one_of(
             traits.name,
             {"addmm", "baddbmm", "bmm", "linear", "matmul", "mm"});
}

} // namespace

Effort effort_for(const Target& target, Level level) {
  if (is_only_a_formula(target)) {
    return level == Level::kFull ? kQuick : kLight;
  }
  Effort effort = level == Level::kFull ? kFull : kQuick;
  if (has_fast_paths(target.traits)) {
    effort.bases += 3;
    effort.fast_paths = true;
  }
  return effort;
}

} // namespace mpsgate::engine
