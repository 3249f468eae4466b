#include "oracles/open_answers.h"

#include <ATen/ATen.h>

#include "oracles/budget.h"
#include "oracles/elements.h"

namespace mpsgate::oracles {
namespace {

// The first of these arguments that the call has, as a float64 tensor.
at::Tensor parameter(
    const Evidence& evidence,
    std::initializer_list<const char*> names,
    double otherwise) {
  for (const char* name : names) {
    auto value = evidence.argument(name);
    if (value.isTensor()) {
      return widen(value.toTensor());
    }
    if (value.isDouble() || value.isInt()) {
      otherwise = value.toScalar().toDouble();
      break;
    }
  }
  return at::scalar_tensor(otherwise, at::kDouble);
}

at::Tensor repeats_in_row(const at::Tensor& draw) {
  auto sorted = std::get<0>(draw.sort(-1));
  return (sorted == sorted.roll(1, -1)) &
      at::scalar_tensor(draw.size(-1) > 1, at::kBool);
}

at::Tensor outside_range(
    const Evidence& evidence,
    const at::Tensor& draw,
    at::ScalarType dtype) {
  bool whole = evidence.traits.has(kDrawsIntegers);
  auto low = parameter(evidence, {"low", "from"}, 0);
  auto high = parameter(evidence, {"high", "to"}, whole ? INFINITY : 1);
  if (at::isFloatingType(dtype)) {
    // A bound that the dtype cannot hold may be met from either side.
    auto rounded_low = widen(low.to(dtype));
    auto rounded_high = widen(high.to(dtype));
    auto past = (draw > at::maximum(high, rounded_high)) |
        ((draw == high) & (rounded_low < rounded_high) &
         ((high - low) > high.abs() * 0.25));
    auto outside = (draw < at::minimum(low, rounded_low)) | past;
    return whole ? outside | (draw != draw.round()) : outside;
  }
  return (draw < low) | ((draw >= high) & (high < 0x1p53));
}

at::Tensor outside_multinomial(
    const Evidence& evidence,
    const at::Tensor& draw) {
  auto weights = parameter(evidence, {"self"}, 0);
  auto chosen = draw.clamp(0, weights.size(-1) - 1);
  auto enough = (weights > 0).sum(-1, true) >=
      (evidence.flag("replacement") ? 1 : draw.size(-1));
  auto outside = (chosen != draw) |
      ((weights.gather(-1, chosen.to(at::kLong)) == 0) & enough);
  return evidence.flag("replacement") ? outside
                                      : outside | repeats_in_row(draw);
}

at::Tensor outside_dropout(
    const Evidence& evidence,
    const at::Tensor& draw,
    at::ScalarType dtype) {
  auto kept = parameter(evidence, {"input", "self"}, 0) /
      (1 - parameter(evidence, {"p"}, 0));
  auto allowed = kept.abs() * (2 * ulps_allowed(dtype) * epsilon_of(dtype)) +
      tiny_of(dtype);
  return (draw != 0) & ((draw - kept).abs() > allowed) & draw.isfinite();
}

// True where an element cannot be drawn. Undefined for an op with no such rule.
at::Tensor outside(
    const Evidence& evidence,
    const at::Tensor& draw,
    at::ScalarType dtype) {
  const Traits& traits = evidence.traits;
  if (traits.has(kDrawsReals) || traits.has(kDrawsIntegers)) {
    return outside_range(evidence, draw, dtype);
  }
  if (traits.has(kDrawsBits)) {
    auto chance = parameter(evidence, {"p", "self"}, 0.5);
    return ~(((draw == 0) & (chance < 1)) | ((draw == 1) & (chance > 0)));
  }
  if (traits.has(kDrawsPermutation)) {
    auto all = widen(at::arange(draw.numel()).to(dtype));
    return std::get<0>(draw.sort()) != all;
  }
  if (traits.has(kDrawsCategories)) {
    return outside_multinomial(evidence, draw);
  }
  if (traits.has(kDropsElements)) {
    return outside_dropout(evidence, draw, dtype);
  }
  if (traits.has(kDrawsPositive)) {
    return draw.signbit();
  }
  // A count can wrap around in a narrow integer type.
  if ((traits.has(kDrawsTrials) || traits.has(kDrawsEvents)) &&
      c10::elementSize(dtype) > 1) {
    return (draw < (traits.has(kDrawsTrials) ? 1 : 0)) | (draw != draw.round());
  }
  return {};
}

} // namespace

bool has_known_support(const Evidence& evidence) {
  return std::ranges::all_of(evidence.inputs, [](const at::Tensor& input) {
    return !is_inexact(input) ||
        (largest(input) < 0x1p12 && !any_set(~widen(input).isfinite()));
  });
}

Objection judge_support(const Evidence& evidence, const Tensors& draw) {
  auto dtype = draw[0].scalar_type();
  auto wide = widen(draw[0]);
  auto wrong = wide.isnan() & ~widen(evidence.expected[0]).isnan().any();
  if (auto more =
          wide.is_complex() ? at::Tensor() : outside(evidence, wide, dtype);
      more.defined()) {
    wrong = wrong | more;
  }
  if (!any_set(wrong)) {
    return std::nullopt;
  }
  return Outcome::found(
      "support",
      {.symptom = Symptom::kOutsideSupport,
       .count = wrong.sum().item<std::int64_t>(),
       .total = wrong.numel(),
       .actual = at::real(wide).masked_select(wrong)[0].item<double>(),
       .text = evidence.traits.name});
}

} // namespace mpsgate::oracles
