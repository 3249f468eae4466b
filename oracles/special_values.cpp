#include "oracles/open_answers.h"

#include <ATen/ATen.h>

#include "oracles/elements.h"

namespace mpsgate::oracles {
namespace {

at::Tensor is_subnormal(const at::Tensor& tensor) {
  auto size = widen(tensor).abs();
  return (size > 0) & (size < tiny_of(tensor.scalar_type()));
}

} // namespace

at::Tensor nonfinite_agrees(
    const Evidence& evidence,
    std::size_t result,
    const at::Tensor& reference) {
  const auto& cpu = evidence.expected[result];
  const auto& actual = evidence.actual[result];
  auto agrees =
      ~differs(actual, cpu) | ~differs(actual, reference.to(cpu.scalar_type()));
  if (evidence.traits.has(kHasPoles) && result < evidence.first_gradient) {
    auto input = widen(evidence.inputs[0]);
    agrees |= (input <= 0) & (input == input.round()) & actual.isinf();
  }
  // Which side of a pole at 0 a gradient takes goes with the sign of a zero.
  if (result >= evidence.first_gradient && evidence.traits.pointwise &&
      evidence.inputs[0].sizes() == cpu.sizes()) {
    agrees |= (widen(evidence.inputs[0]) == 0) & widen(cpu).isinf() &
        widen(actual).isinf();
  }
  auto wide = widen(cpu);
  // Which non-finite value comes out depends on the formula, as inf - inf does,
  // for complex numbers and for any op that can make a NaN of infinities.
  auto has_nan = [](const at::Tensor& one) {
    return one.defined() && any_set(widen(one).isnan());
  };
  bool open = cpu.is_complex() ||
      (!evidence.traits.pointwise &&
       (evidence.inputs.size() > 1 ||
        std::ranges::any_of(evidence.expected, has_nan)));
  auto unsettled =
      open ? ~wide.isfinite() : ~wide.isfinite() & differs(wide, reference);
  // The modulus of a complex result can overflow where its parts do not.
  unsettled = cpu.is_complex() ? unsettled | (wide.abs() > 0x1p126) : unsettled;
  return agrees | (unsettled & ~widen(actual).isfinite());
}

at::Tensor wrong_zero_sign(const Evidence& evidence, std::size_t result) {
  const auto& cpu = evidence.expected[result];
  const auto& actual = evidence.actual[result];
  auto none = at::zeros(cpu.sizes(), at::kBool);
  bool unary = evidence.inputs.size() == 1 &&
      evidence.arguments.size() - evidence.arguments.count("out") == 1;
  // Of a user's function, only the experiment below can tell.
  bool may_be_pointwise =
      evidence.traits.pointwise || evidence.traits.name.empty();
  if (!may_be_pointwise || !unary || !cpu.is_floating_point() ||
      !evidence.inputs[0].is_floating_point() ||
      result >= evidence.first_gradient ||
      evidence.inputs[0].sizes() != cpu.sizes()) {
    return none;
  }
  auto wrong = (evidence.inputs[0] == 0) & (cpu == 0) & (actual == 0) &
      (cpu.signbit() != actual.signbit());
  if (!any_set(wrong)) {
    return none;
  }
  constexpr double kNudge = 0x1p-80;
  auto nudged = evidence.rerun({.change = [](const at::Tensor& input) {
    return at::full(input.sizes(), kNudge, at::kDouble).copysign(widen(input));
  }});
  return nudged ? wrong &
          ((*nudged)[result] ==
           at::full({}, kNudge, at::kDouble).copysign(widen(cpu)))
                : none;
}

std::optional<Tensors> results_when_flushed(const Evidence& evidence) {
  bool found =
      std::ranges::any_of(evidence.inputs, [](const at::Tensor& input) {
        return is_inexact(input) && any_set(is_subnormal(input));
      });
  if (!found) {
    return std::nullopt;
  }
  return evidence.rerun(
      {false, [](const at::Tensor& input) {
         return (widen(input) * ~is_subnormal(input)).to(input.scalar_type());
       }});
}

} // namespace mpsgate::oracles
