#include "oracles/open_answers.h"

#include <ATen/ATen.h>

#include "oracles/elements.h"

namespace mpsgate::oracles {
namespace {

// The integer dtype that the call casts floats to, if it does.
std::optional<at::ScalarType> cast_target(const Evidence& evidence) {
  auto dtype = evidence.argument("dtype");

  // An out= tensor stands in the place of `dtype`.
  bool fills_out =
      evidence.arguments.contains("out") && evidence.traits.has(kSpacesPoints);
  if (!dtype.isInt() && !evidence.traits.has(kCasts) && !fills_out) {
    return std::nullopt;
  }
  auto target =
      dtype.isInt() ? dtype.toScalarType() : evidence.expected[0].scalar_type();
  return at::isIntegralType(target, false) ? std::optional(target)
                                           : std::nullopt;
}

// Only some norms of a matrix need its singular values.
bool solves(const Evidence& evidence) {
  if (!evidence.traits.has(kMatrixNorm)) {
    return evidence.traits.has(kSolver);
  }
  auto order = evidence.argument("ord");
  auto dims = evidence.argument("dim");
  bool of_matrix = dims.isList() ? dims.toListRef().size() == 2
                                 : evidence.inputs[0].dim() == 2;
  return of_matrix &&
      (order == c10::IValue("nuc") ||
       (order.isScalar() && std::abs(order.toScalar().toDouble()) == 2));
}

// Whether an infinity meets a zero depends on the algorithm: zero padding, a
// weight of zero, or a transform that mixes all elements.
bool spreads_nonfinite(const Evidence& evidence) {
  const Traits& traits = evidence.traits;
  // BLAS need not read what it scales by 0, and a padded row has weight 0.
  auto alpha = evidence.argument("alpha");
  bool drops_terms =
      (!traits.pointwise && alpha.isScalar() && alpha.toScalar().equal(0)) ||
      (traits.has(kWeighsPadding) && evidence.argument("padding_idx").isInt());
  return drops_terms || solves(evidence) || traits.has(kTransform) ||
      traits.has(kSpreadsNonfinite);
}

bool overflows_cast(const at::Tensor& input, at::ScalarType target) {
  auto whole = at::real(widen(input)).trunc();
  return any_set(
      ~whole.isfinite() | (whole.abs() >= 0x1p63) |
      (widen(whole.to(at::kLong).to(target)) != whole));
}

bool range_overflows_cast(const Evidence& evidence, at::ScalarType target) {
  return evidence.traits.has(kSpacesPoints) &&
      std::ranges::any_of(std::array{"start", "end"}, [&](const char* end) {
           auto given = evidence.argument(end);
           auto point = given.isTensor()
               ? widen(given.toTensor())
               : at::scalar_tensor(given.toScalar(), at::kComplexDouble);
           point = at::real(point);
           return overflows_cast(
               !evidence.traits.has(kRaisesBase)
                   ? point
                   : at::pow(evidence.argument("base").toDouble(), point),
               target);
         });
}

// The input of a norm, with one row for each set of elements that it normalises
// together. Undefined for other ops, and where running statistics are used.
at::Tensor normalised_groups(const Evidence& evidence) {
  if (!(evidence.traits.has(kNormalisesGroups) &&
        evidence.inputs[0].dim() >= 2) &&
      !evidence.traits.has(kNormalisesLastDims)) {
    return {};
  }
  auto input = widen(evidence.inputs[0]);
  if (input.numel() == 0) {
    return {};
  }
  if (auto shape = evidence.argument("normalized_shape"); shape.isList()) {
    return input.reshape({-1, c10::multiply_integers(shape.toIntVector())});
  }
  if (auto count = evidence.argument("num_groups"); count.isInt()) {
    return input.reshape({input.size(0) * count.toInt(), -1});
  }
  if (evidence.flag("use_input_stats")) {
    return input.reshape({input.size(0) * input.size(1), -1});
  }
  return evidence.flag("training")
      ? input.transpose(0, 1).reshape({input.size(1), -1})
      : at::Tensor();
}

// A variance of 0 shows as a NaN, or as a leap under the slightest noise.
bool divides_zero_by_zero(const Evidence& evidence) {
  if (evidence.argument("eps") != c10::IValue(0.0) ||
      evidence.traits.pointwise) {
    return false;
  }
  // A weight near 0 would hide that leap.
  if (auto groups = normalised_groups(evidence);
      evidence.traits.has(kNormalisesGroups) && groups.defined() &&
      any_set((groups == groups.slice(1, 0, 1)).all(1))) {
    return true;
  }
  Noise noise(1);
  auto as_given = evidence.rerun({});
  auto moved = evidence.rerun({.change = [&](const at::Tensor& input) {
    auto wide = widen(input);
    return wide + (wide.abs() + 0x1p-60) * noise.like(input) * 0x1p-40;
  }});
  return as_given && moved &&
      any_set(
             ~(((*moved)[0] - (*as_given)[0]).abs() <=
               ((*as_given)[0].abs() + 1) * 0x1p-10));
}

bool has_no_derivative(const Evidence& evidence) {
  return std::ranges::any_of(evidence.inputs, [](const at::Tensor& input) {
    return is_inexact(input) &&
        any_set(
               input.is_complex() ? ~widen(input).isfinite()
                                  : widen(input).isnan());
  });
}

bool is_complex_edge(const Evidence& evidence, std::size_t result) {
  auto is_edge = [](const at::Tensor& tensor) {
    return tensor.is_complex() && any_set(~widen(tensor).isfinite());
  };
  return is_edge(evidence.expected[result]) ||
      std::ranges::any_of(evidence.inputs, is_edge);
}

// A position is worked out in the grid's dtype. Where that can round it onto
// another pixel, a few gradients or nearest samples change wholly. One that is
// reflected back from far outside the image keeps too few digits in any mode.
bool samples_on_a_jump(
    const Evidence& evidence,
    bool gradient,
    const at::Tensor& wrong) {
  if (!evidence.traits.has(kSamplesGrid)) {
    return false;
  }
  auto grid = evidence.argument("grid").toTensor();
  auto image = evidence.argument("input").toTensor();
  auto sides = at::tensor(image.sizes().slice(2), at::kDouble).flip(0);
  // In halves of a pixel, since some modes jump on a pixel and some between.
  auto position =
      (widen(grid) + 1) * (evidence.flag("align_corners") ? sides - 1 : sides);
  auto rounding = (position.abs() + sides) * epsilon_of(grid.scalar_type());
  if (evidence.argument("padding_mode") == c10::IValue(2) &&
      any_set((rounding > 1) & (widen(grid).abs() > 2))) {
    return true;
  }
  auto on_a_jump =
      ((position - position.round()).abs() <= rounding).any(-1, true);
  if (gradient && wrong.sizes() == grid.sizes() &&
      !any_set(wrong & ~on_a_jump)) {
    return true;
  }
  return (gradient ||
          evidence.argument("interpolation_mode") == c10::IValue(1)) &&
      wrong.sum().item<std::int64_t>() <= wrong.numel() / 10 + 2 &&
      any_set(on_a_jump);
}

// One element normalises to 0, and two to 1 and -1, almost whatever they are.
// So large terms of the gradient must cancel, after each has been rounded. Of
// two, only the input's gradient in half precision is too coarse to judge.
bool normalises_one_or_two(const Evidence& evidence, std::size_t result) {
  auto groups = normalised_groups(evidence);
  if (!groups.defined()) {
    return false;
  }
  bool of_input = result == evidence.first_gradient;
  // An RMS norm subtracts no mean, so with a large epsilon its gradient is
  // real.
  if (evidence.traits.has(kNormalisesLastDims)) {
    return of_input && groups.size(1) == 1 &&
        largest(evidence.expected[result]) <
        largest(evidence.expected[0]) * 0x1p-16;
  }
  bool coarse = of_input && evidence.inputs[0].element_size() == 2;
  return groups.size(1) <= (coarse ? 2 : 1);
}

} // namespace

std::optional<std::string> undefined_by_inputs(const Evidence& evidence) {
  if (evidence.traits.has(kPlacesWindowsInHalf) &&
      evidence.inputs[0].element_size() == 2) {
    return "the CPU places these windows in half precision";
  }
  if (divides_zero_by_zero(evidence)) {
    return "with no epsilon, a variance of 0 gives 0 over 0";
  }
  auto target = cast_target(evidence);
  if (target &&
      (range_overflows_cast(evidence, *target) ||
       std::ranges::any_of(evidence.inputs, [&](const at::Tensor& input) {
         return is_inexact(input) && overflows_cast(input, *target);
       }))) {
    return "a float outside an integer type's range has no defined cast";
  }
  if (spreads_nonfinite(evidence) &&
      std::ranges::any_of(evidence.inputs, [](const at::Tensor& input) {
        return is_inexact(input) && any_set(~widen(input).isfinite());
      })) {
    return "the algorithm decides where non-finite input ends up";
  }
  return std::nullopt;
}

std::optional<std::string> left_open(
    const Evidence& evidence,
    std::size_t result,
    const at::Tensor& wrong,
    const at::Tensor& reference) {
  bool gradient = result >= evidence.first_gradient;
  if (gradient && has_no_derivative(evidence)) {
    return "a NaN input has no defined gradient";
  }
  if (may_overflow_inside(evidence, result, wrong)) {
    return "inputs this large may overflow on the way to the result";
  }
  if (is_complex_edge(evidence, result)) {
    return "complex arithmetic on infinities is left open";
  }
  if (!any_set(
          wrong &
          (widen(evidence.expected[result]).isnan() == reference.isnan()))) {
    return "the CPU gives NaN in one precision and not in another";
  }
  if (samples_on_a_jump(evidence, gradient, wrong)) {
    return "rounding decides which pixel a sample falls on";
  }
  if (gradient && normalises_one_or_two(evidence, result)) {
    return "a group of one or two elements leaves only rounding errors";
  }
  return std::nullopt;
}

} // namespace mpsgate::oracles
