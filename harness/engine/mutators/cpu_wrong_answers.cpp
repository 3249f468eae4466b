#include "harness/engine/mutators/cpu_limits.h"

#include <cmath>

#include "harness/engine/mutators/roles.h"
#include "oracles/names.h"

namespace mpsgate::engine {
namespace {

bool narrows_to_one_column(const Call& call) {
  auto size = plain_argument(call, "output_size");
  if (size.isList()) {
    return size.toListRef().size() == 2 && size.toListRef()[1].toInt() == 1;
  }
  auto factors = plain_argument(call, "scale_factors");
  const auto& sizes = operands_of(call).at(0)->sizes;
  return factors.isList() && !factors.toListRef().empty() && !sizes.empty() &&
      static_cast<double>(sizes.back()) *
          factors.toListRef().back().toScalar().toDouble() <
      2;
}

// It then copies, and ignores the factor, in some of its kernels only.
bool scales_to_the_same_size(const Call& call) {
  auto factors = plain_argument(call, "scale_factors");
  if (!factors.isList()) {
    return false;
  }
  const auto& sizes = operands_of(call).at(0)->sizes;
  auto size = sizes.rbegin();
  for (auto each = factors.toListRef().rbegin();
       each != factors.toListRef().rend() && size != sizes.rend();
       ++each, ++size) {
    double factor = each->toScalar().toDouble();
    if (factor != 1 &&
        static_cast<std::int64_t>(static_cast<double>(*size) * factor) ==
            *size) {
      return true;
    }
  }
  return false;
}

// Whether the last step lands on the end then depends on the precision.
bool has_inexact_steps(const Call& call) {
  return std::ranges::any_of(
      std::array{"start", "step"}, [&](const char* name) {
        auto value = plain_argument(call, name);
        return value.isDouble() && std::fmod(value.toDouble(), 0x1p-10) != 0;
      });
}

} // namespace

bool cpu_answers_wrongly(const Call& call, const Traits& traits) {
  const auto& name = traits.name;
  if (scales_to_the_same_size(call)) {
    return true;
  }
  if (name == "range") {
    return has_inexact_steps(call);
  }
  // It sorts rows by a comparison under which NaN has no place.
  if (name == "unique_dim") {
    return operands_of(call).at(0)->values.pattern == Pattern::kNan;
  }
  // Its bounds cross, and the CPU's two kernels each let another one win.
  if (auto eps = plain_argument(call, "eps");
      has_any_of(name, {"logit"}) && eps.isDouble()) {
    return eps.toDouble() > 0.5;
  }
  // For an expanded index, it takes the rows of `self` to be as long as the
  // index's.
  if (const Operand* index = Slot{"index"}.in(call);
      is_one_of(name, {"scatter_add", "scatter_reduce"}) && index != nullptr) {
    const auto& sizes = Slot{"self"}.in(call)->sizes;
    return index->layout.arrangement == Arrangement::kExpanded &&
        !std::ranges::equal(
               index->sizes | std::views::drop(1), sizes | std::views::drop(1));
  }
  // Python refuses a target of other sizes. The two passes each drop its dims
  // of size 1 in their own way.
  if (name == "binary_cross_entropy" && call.variant == Variant::kGrad) {
    return Slot{"self"}.in(call)->sizes != Slot{"target"}.in(call)->sizes;
  }
  // An empty input keeps its sizes.
  if (name.starts_with("pixel_")) {
    return has_empty_operand(call);
  }
  // The result is an element that was not asked for.
  if (name == "topk") {
    return rank_of(call) == 0 && plain_argument(call, "k") == c10::IValue(0);
  }
  // Python refuses one element per channel, whose variance is 0 over 0.
  if (const Operand* input = Slot{"input"}.in(call); name == "instance_norm" &&
      input != nullptr && input->sizes.size() >= 2 &&
      c10::multiply_integers(c10::IntArrayRef(input->sizes).slice(2)) == 1) {
    return true;
  }
  // Every row of the result is the first.
  if (name.ends_with("2d_aa")) {
    return narrows_to_one_column(call);
  }
  // It divides by the count of another index.
  if (name == "embedding_bag") {
    return call.variant == Variant::kGrad &&
        plain_argument(call, "scale_grad_by_freq") == c10::IValue(true);
  }
  // It counts a parameter's elements, and does not look at its dims.
  return has_any_of(name, {"batch_norm", "instance_norm"}) &&
      std::ranges::any_of(call.arguments, [](const Argument& argument) {
           const auto* operand = std::get_if<Operand>(&argument.value);
           return operand != nullptr && operand->sizes.size() != 1 &&
               (is_one_of(argument.name, {"weight", "bias"}) ||
                argument.name.starts_with("running_"));
         });
}

} // namespace mpsgate::engine
