#include "oracles/budget.h"

#include <ATen/ATen.h>

#include "harness/core/text.h"
#include "oracles/elements.h"

namespace mpsgate::oracles {
namespace {

// Over images, each image adds its own sum to the total.
bool totals_many_images(const Evidence& evidence) {
  constexpr std::int64_t kFewest = 16;
  return evidence.traits.has(kTotalsImages) &&
      evidence.argument("reduction") != c10::IValue(0) &&
      evidence.inputs[0].dim() > 2 && evidence.inputs[0].size(0) > kFewest;
}

bool accumulates_in_place(const Evidence& evidence, std::size_t result) {
  const Traits& traits = evidence.traits;
  if (totals_many_images(evidence)) {
    return true;
  }
  if (result >= evidence.first_gradient || traits.backward) {
    return traits.has(kGradientAddsInPlace);
  }
  return evidence.flag("accumulate") ||
      evidence.argument("reduce").isString() || traits.has(kAddsInPlace);
}

// An adaptive average gives each term a small weight, so their sum is no count.
double windows_over_one_element(const Evidence& evidence, std::size_t result) {
  const auto& pooled = result >= evidence.first_gradient ? evidence.expected[0]
                                                         : evidence.inputs[0];
  const auto& whole = evidence.expected[result];
  double windows = 1;
  for (std::int64_t dim = 0; dim < std::min(pooled.dim(), whole.dim()); ++dim) {
    windows *= std::ceil(
        static_cast<double>(pooled.size(dim)) /
        static_cast<double>(whole.size(dim)));
  }
  return windows;
}

} // namespace

double terms_added_in_place(const Evidence& evidence, std::size_t result) {
  if (!accumulates_in_place(evidence, result)) {
    return 0;
  }
  if (totals_many_images(evidence)) {
    return static_cast<double>(evidence.inputs[0].size(0));
  }
  if (evidence.traits.has(kAdaptiveAverage)) {
    return windows_over_one_element(evidence, result);
  }
  // With every term 1, a sum counts its terms. A mean, a product or a sum of
  // one given number does not.
  auto reduce = evidence.argument("reduce");
  if (reduce.isString() &&
      (!is_one_of(reduce.toStringRef(), {"add", "sum"}) ||
       evidence.argument("value").isScalar())) {
    return static_cast<double>(
        evidence.argument("index").isTensor()
            ? evidence.argument("index").toTensor().numel()
            : 1);
  }
  auto counts = evidence.rerun(
      {.change = [](const at::Tensor& input) { return at::ones_like(input); }});
  // A cubic's four weights along each dim sum to 1, so they count as one term.
  double taps = evidence.traits.has(kCubic) ? 16 : 1;
  return counts ? largest((*counts)[result]) * taps : 0;
}

bool partial_sum_may_overflow(const Evidence& evidence, std::size_t result) {
  if (evidence.expected[result].scalar_type() != at::kHalf ||
      !accumulates_in_place(evidence, result)) {
    return false;
  }
  // The terms of one sign may all come first.
  return std::ranges::any_of(std::array{1, -1}, [&](int sign) {
    auto sums = evidence.rerun({.change = [sign](const at::Tensor& input) {
      return (input * sign).clamp_min(0);
    }});
    return sums && largest((*sums)[result]) > kLargestHalf;
  });
}

} // namespace mpsgate::oracles
