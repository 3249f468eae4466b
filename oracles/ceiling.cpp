#include "oracles/budget.h"

#include <ATen/ATen.h>

#include "oracles/elements.h"

namespace mpsgate::oracles {

double ceiling_share(double epsilon) {
  if (epsilon >= epsilon_of(at::kBFloat16)) {
    return 0.021;
  }
  return epsilon >= epsilon_of(at::kHalf) ? 0.008 : 0.0007;
}

namespace {

constexpr double kOutlierFactor = 16;

// Zeros and non-finite sizes are left out.
at::Tensor sample_of(const at::Tensor& sizes) {
  constexpr std::int64_t kSample = 4096;
  auto counted = sizes.masked_select((sizes > 0) & sizes.isfinite());
  return counted.slice(0, 0, std::nullopt, (counted.numel() / kSample) | 1);
}

bool has_outlier(const at::Tensor& input) {
  return is_inexact(input) &&
      largest(input) > kOutlierFactor * typical_size(widen(input).abs());
}

} // namespace

double typical_size(const at::Tensor& sizes) {
  auto counted = sample_of(sizes);
  if (counted.numel() == 0) {
    return 0;
  }
  return at::minimum(counted, counted.median() * 4)
      .square()
      .mean()
      .sqrt()
      .item<double>();
}

double typical_size(
    const at::Tensor& sizes,
    const std::vector<at::Tensor>& inputs) {
  auto sorted = at::msort(sample_of(sizes));
  if (sorted.numel() < 2 || std::ranges::none_of(inputs, has_outlier)) {
    return typical_size(sizes);
  }
  // The elements that an outlier reaches stand above a gap. What lies very far
  // below them is what rounding has left of a zero.
  auto lower = sorted.slice(0, 0, -1);
  auto gaps = ((sorted.slice(0, 1) > lower * kOutlierFactor) &
               (lower > sorted[-1].clamp_max(1) * 0x1p-40))
                  .nonzero();
  return typical_size(
      gaps.numel() == 0
          ? sizes
          : sorted.slice(0, 0, gaps[-1].item<std::int64_t>() + 1));
}

} // namespace mpsgate::oracles
