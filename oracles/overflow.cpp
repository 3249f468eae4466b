#include "oracles/open_answers.h"

#include <ATen/ATen.h>

#include "harness/core/text.h"
#include "oracles/budget.h"
#include "oracles/elements.h"

namespace mpsgate::oracles {
namespace {

// The square of a larger float32 overflows.
constexpr double kLargestSafe = 0x1p60;

// The factors above 1 may all come first and overflow, which shows as an
// infinity. Or those below 1 may, and underflow: then the rest scale up what
// was lost.
bool product_may_overflow(
    const Evidence& evidence,
    std::size_t result,
    const at::Tensor& wrong) {
  auto product_of = [&](double least, double most) {
    return evidence.rerun({.change = [=](const at::Tensor& input) {
      auto sizes = widen(input).abs().nan_to_num(1, 1);
      sizes = sizes.masked_fill(sizes == 0, 1).clamp(least, most);
      return sizes.to(widen(input).scalar_type());
    }});
  };
  auto large = product_of(1, INFINITY);
  auto small = product_of(0, 1);
  if (!large || !small) {
    return false;
  }
  auto dtype = c10::toRealValueType(evidence.expected[result].scalar_type());
  auto largest_part = (*large)[0].abs();
  auto underflows = (*small)[0].abs() < tiny_of(dtype);
  auto overflows = ~widen(largest_part.to(dtype)).isfinite();
  // An infinite factor makes a NaN of a product that has underflowed.
  if (std::ranges::any_of(evidence.inputs, [](const auto& input) {
        return any_set(widen(input).isinf());
      })) {
    overflows |= underflows;
  }
  auto expected = widen(evidence.expected[result]);
  auto actual = widen(evidence.actual[result]);
  auto infinite = ~(expected.isfinite() & actual.isfinite());
  auto error = (actual - expected).abs();
  if (result > 0) {
    // A gradient divides the product by one factor, and is up to twice that.
    double lost = 2 * largest(largest_part * underflows) * tiny_of(dtype) *
        largest(widen(evidence.inputs[0]).reciprocal());
    return (any_set(overflows) && any_set(infinite)) ||
        !any_set(wrong & ~(error <= lost));
  }
  auto lost = error <= largest_part * tiny_of(dtype);
  return !any_set(wrong & ~((overflows & infinite) | (underflows & lost)));
}

// A norm of an order near 0 raises its number of terms to a high power.
bool norm_may_overflow(const Evidence& evidence) {
  return std::ranges::any_of(std::array{"p", "ord"}, [&](const char* name) {
    auto order = evidence.argument(name);
    return order.isDouble() && order.toDouble() > 0 &&
        !evidence.inputs.empty() && !evidence.traits.pointwise &&
        !evidence.traits.random &&
        std::pow(evidence.inputs[0].numel(), 1 / order.toDouble()) > 0x1p100;
  });
}

// A device may round a product to half before it adds the bias. That shows as
// an infinity, where the result is within the bias of the largest half.
bool overflows_without_bias(
    const Evidence& evidence,
    std::size_t result,
    const at::Tensor& wrong) {
  auto bias = evidence.argument("bias");
  if (!bias.isTensor() || result > 0 ||
      evidence.expected[0].scalar_type() != at::kHalf) {
    return false;
  }
  auto expected = widen(evidence.expected[0]);
  auto near = expected.abs() + largest(bias.toTensor()) > kLargestHalf;
  auto infinite = ~(expected.isfinite() & widen(evidence.actual[0]).isfinite());
  return !any_set(wrong & ~(near & infinite));
}

// As with the lowest float in a mask before a softmax: the inputs that are too
// large are negative, and the result is the same if they are less so.
bool only_masks(const Evidence& evidence, double safe) {
  // A norm's result is the same too, but only because it divides by the scale.
  if (evidence.traits.pointwise || evidence.traits.has(kDividesByScale) ||
      std::ranges::any_of(evidence.inputs, [&](const at::Tensor& input) {
        return input.is_complex() || largest(widen(input).clamp_min(0)) > safe;
      })) {
    return false;
  }
  auto as_given = evidence.rerun({});
  auto milder = evidence.rerun({.change = [&](const at::Tensor& input) {
    auto wide = widen(input);
    return at::where(wide.isfinite(), wide.clamp_min(-safe), wide);
  }});
  return as_given && milder &&
      std::ranges::equal(*as_given, *milder, [](auto& left, auto& right) {
           return !left.defined() || !any_set(differs(left, right));
         });
}

} // namespace

bool multiplies(const Evidence& evidence) {
  auto reduce = evidence.argument("reduce");
  return evidence.traits.has(kMultiplies) ||
      (reduce.isString() &&
       is_one_of(reduce.toStringRef(), {"prod", "multiply"}));
}

bool may_overflow_inside(
    const Evidence& evidence,
    std::size_t result,
    const at::Tensor& wrong) {
  if (multiplies(evidence)) {
    return product_may_overflow(evidence, result, wrong);
  }
  // A solver's terms can be far larger than its result.
  bool near_the_limit = evidence.traits.has(kSolver) &&
      largest(evidence.expected[result]) > 0x1p100;
  if (norm_may_overflow(evidence) ||
      (!any_set(wrong & widen(evidence.actual[result]).isfinite()) &&
       (near_the_limit || partial_sum_may_overflow(evidence, result)))) {
    return true;
  }
  if (overflows_without_bias(evidence, result, wrong)) {
    return true;
  }
  bool has_gradients = evidence.first_gradient < evidence.expected.size();
  if (evidence.traits.pointwise && evidence.inputs.size() <= 2 &&
      !has_gradients &&
      std::ranges::none_of(evidence.inputs, &at::Tensor::is_complex)) {
    return false;
  }
  // The gradient of a reduction squares its terms once more, and its ops hand
  // each other tensors of the input's dtype.
  bool squares = !evidence.traits.pointwise && has_gradients;
  bool overflowed = squares &&
      std::ranges::any_of(evidence.actual, [](const at::Tensor& one) {
                      return one.defined() && any_set(~widen(one).isfinite());
                    });
  double safe = squares ? std::sqrt(kLargestSafe) : kLargestSafe;
  return std::ranges::any_of(evidence.inputs, [&](const at::Tensor& input) {
    double most =
        overflowed && input.scalar_type() == at::kHalf ? 0x1p12 : safe;
    return is_inexact(input) && largest(input) > most &&
        !only_masks(evidence, most);
  });
}

} // namespace mpsgate::oracles
