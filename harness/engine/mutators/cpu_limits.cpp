#include "harness/engine/mutators/cpu_limits.h"

#include <torch/version.h>

#include "harness/engine/calls/dtypes.h"
#include "harness/engine/mutators/axes.h"
#include "harness/engine/mutators/roles.h"
#include "oracles/names.h"

namespace mpsgate::engine {
namespace {

bool any_operand(const Call& call, bool (*holds)(const Operand&)) {
  return std::ranges::any_of(operands_of(call), [&](const Operand* operand) {
    return holds(*operand);
  });
}

bool has_out(const Call& call) {
  return call.variant == Variant::kOut || call.variant == Variant::kOutResized;
}

bool is_huge(const Operand& operand) {
  return operand.values.pattern == Pattern::kExtremes ||
      operand.values.pattern == Pattern::kWide;
}

bool mishandles_out(const Call& call, const Traits& traits) {
  const Layout& layout = call.result_layout;
  // The overload with no step, which Python never calls, runs the CPU's kernel
  // on any device's memory.
  if (call.op == "range") {
    return true;
  }
  // It leaves an empty `out` as it is.
  if (traits.name == "binary_cross_entropy_backward") {
    return call.variant == Variant::kOutResized;
  }
  // They step through the batch dims of `out` as if those were one, and the
  // solvers call them.
  if (is_one_of(traits.name, {"tril", "triu"})) {
    return rank_of(call) > 3 && layout.arrangement != Arrangement::kContiguous;
  }
  if (traits.solver || traits.name == "lu_unpack") {
    return rank_of(call) > 2 &&
        (layout.arrangement == Arrangement::kReversed ||
         layout.arrangement == Arrangement::kChannelsLast ||
         layout.arrangement == Arrangement::kChannelSlice ||
         (layout.arrangement == Arrangement::kTransposed &&
          layout.dim + 2 < rank_of(call)));
  }
  // These take their workspace to be float32, and laid out like a plain input.
  return traits.returns_workspace &&
      any_operand(call, [](const Operand& operand) {
           return operand.dtype == at::kHalf ||
               operand.dtype == at::kBFloat16 ||
               operand.layout.arrangement != Arrangement::kContiguous;
         });
}

bool mishandles_values(const Call& call, const Traits& traits) {
  const auto& name = traits.name;
  // The lowest integer over -1 traps.
  if (is_one_of(
          name,
          {"div", "divide", "floor_divide", "fmod", "remainder", "gcd",
           "lcm"})) {
    return any_operand(call, [](const Operand& operand) {
      return operand.values.pattern == Pattern::kExtremes &&
          (operand.dtype == at::kInt || operand.dtype == at::kLong);
    });
  }
  // So does a step that an integer dtype cuts to 0.
  if (auto step = plain_argument(call, "step");
      step.isDouble() && is_one_of(name, {"range", "arange"})) {
    return std::abs(step.toDouble()) < 1 &&
        !is_inexact(main_dtype(call).value_or(at::kFloat));
  }
  // It scales the mask's infinities too, and gets NaN.
  if (name.ends_with("attention") &&
      plain_argument(call, "scale") == c10::IValue(0.0)) {
    return true;
  }
  // Their series take as many steps as an argument is large.
  if (has_any_of(name, {"zeta", "polygamma", "igamma", "gammainc"})) {
    return any_operand(call, is_huge);
  }
  // A negative degree becomes a huge one.
  if (has_any_of(name, {"polynomial"})) {
    return any_operand(call, [](const Operand& operand) {
      return c10::isBarebonesUnsignedType(operand.dtype);
    });
  }
  // The backward pass makes an index of a coordinate that is not finite.
  if (const Operand* grid = Slot{"grid"}.in(call);
      grid != nullptr && call.variant == Variant::kGrad) {
    return is_huge(*grid) || grid->values.pattern == Pattern::kNan ||
        grid->values.pattern == Pattern::kInfinite;
  }
  // Their vectorised routes for these dtypes run past the end.
  return (has_any_of(name, {"upsample_bi"}) && main_dtype(call) == at::kByte) ||
      (name == "_fused_sgd" && any_operand(call, [](const Operand& operand) {
           return operand.dtype == at::kBFloat16;
         }));
}

// On Intel's processors, MKL writes out of bounds in some batches of transforms
// over several dims.
bool overruns_in_mkl(const Call& call, const Traits& traits) {
  constexpr std::int64_t kLongestSafe = 512;
  if (!at::hasMKL() || !traits.name.starts_with("fft_") ||
      !(traits.name.ends_with('2') || traits.name.ends_with('n'))) {
    return false;
  }
  auto sides = ints_of(plain_argument(call, "s"));
  std::ranges::copy(operands_of(call).at(0)->sizes, std::back_inserter(sides));
  return rank_of(call) > 2 && std::ranges::max(sides) > kLongestSafe;
}

bool mishandles_shapes(const Call& call, const Traits& traits) {
  const auto& name = traits.name;
  // They sort as if a dim of stride 0 had memory behind it.
  if (is_one_of(name, {"median", "nanmedian"})) {
    return any_operand(call, [](const Operand& operand) {
      return operand.layout.arrangement == Arrangement::kExpanded;
    });
  }
  // torch 2.6 does not check the rank of what it pads, and writes past the end.
  if (TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR == 6 &&
      has_any_of(name, {"reflection_pad", "replication_pad"})) {
    auto padded = std::ssize(ints_of(plain_argument(call, "padding"))) / 2;
    return rank_of(call) > padded + 2;
  }
  if (name.ends_with("pdist") && call.variant == Variant::kGrad) {
    return has_empty_operand(call);
  }
  // Indices that lie in no bag are visited all the same: with no bags at all,
  // and in the backward pass after the last offset.
  if (const Operand* offsets = Slot{"offsets"}.in(call);
      offsets != nullptr && name == "embedding_bag") {
    bool closed =
        plain_argument(call, "include_last_offset") == c10::IValue(true);
    return c10::multiply_integers(offsets->sizes) <= (closed ? 1 : 0) ||
        (closed && call.variant == Variant::kGrad);
  }
  // A dilated window can step over a small input, and then has no index.
  if (auto dilation = plain_argument(call, "dilation"); dilation.isList() &&
      name.starts_with("max_pool") &&
      (call.variant == Variant::kGrad || name.ends_with("indices"))) {
    const auto& sizes = Slot{"self"}.in(call)->sizes;
    auto spatial = std::span(sizes).last(
        std::min<std::size_t>(sizes.size(), name[8] - '0'));
    return std::ranges::any_of(
        dilation.toListRef(), [&](const c10::IValue& step) {
          return std::ranges::any_of(
              spatial, [&](std::int64_t size) { return size < step.toInt(); });
        });
  }
  // It works out an element's place in the image's own dtype.
  if (const Operand* image = Slot{"input"}.in(call); image != nullptr &&
      name.starts_with("grid_sampler") && image->sizes.size() >= 4) {
    auto sides = c10::IntArrayRef(image->sizes).slice(2);
    return c10::elementSize(image->dtype) == 2 &&
        (sides.size() == 2 ? sides[0] * sides[1] > 256
                           : std::ranges::max(sides) > 64);
  }
  // Nothing checks that there are as many values as keys.
  const Operand* key = Slot{"key"}.in(call);
  const Operand* value = Slot{"value"}.in(call);
  if (key != nullptr && value != nullptr && key->sizes.size() > 1 &&
      value->sizes.size() > 1) {
    return key->sizes.end()[-2] != value->sizes.end()[-2];
  }
  // These read memory that was never written: the pivots that decide the rank,
  // and the result for an empty input.
  return (name == "linalg_lstsq" && !plain_argument(call, "rcond").isNone()) ||
      (has_any_of(name, {"linalg_lstsq", "_margin_loss"}) &&
       has_empty_operand(call));
}

} // namespace

bool checks_its_arguments(const Traits& traits) {
  return !traits.internal && !traits.reads_layout &&
      !is_one_of(
          traits.name,
          {"ctc_loss", "gru", "lstm", "rnn_tanh", "_weight_norm", "lu_unpack",
           "linalg_ldl_solve", "segment_reduce"});
}

bool cpu_mishandles(const Call& call, const Traits& traits) {
  return (has_out(call) && mishandles_out(call, traits)) ||
      mishandles_values(call, traits) || mishandles_shapes(call, traits) ||
      overruns_in_mkl(call, traits) || cpu_answers_wrongly(call, traits);
}

double slowness_of(const Traits& traits) {
  const auto& name = traits.name;
  if (name == "combinations" || name.starts_with("histogramdd")) {
    return 4096; // exponential in an argument
  }
  // Most of these make a tensor for each slice, at hundreds of bytes apiece.
  if (has_any_of(name, {"unbind", "unique_dim"}) ||
      is_one_of(
          name,
          {"bilinear", "addbmm", "binomial", "split", "split_copy",
           "unsafe_split"})) {
    return 32;
  }
  if (traits.random && !name.ends_with("attention")) {
    return 3;
  }
  return traits.solver || (name.starts_with("conv") && name.ends_with("3d"))
      ? 4
      : 1;
}

double slowness_along(
    const Traits& traits,
    std::string_view argument,
    std::size_t dim) {
  if (argument == "groups") {
    return 256;
  }
  bool batch = (argument == "input" || argument == "self") && dim == 0;
  return batch &&
          has_any_of(
              traits.name,
              {"conv_transpose", "grid_sampler", "im2col", "col2im"})
      ? 32
      : 1;
}

} // namespace mpsgate::engine
