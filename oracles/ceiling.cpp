#include "oracles/ceiling.h"

#include <ATen/ATen.h>

#include "oracles/elements.h"

namespace mpsgate {

double ceiling_share(double epsilon) {
  if (epsilon >= epsilon_of(at::kBFloat16)) {
    return 0.021;
  }
  return epsilon >= epsilon_of(at::kHalf) ? 0.008 : 0.0007;
}

double typical_size(const at::Tensor& sizes) {
  auto counted = sizes.masked_select((sizes > 0) & sizes.isfinite());
  if (counted.numel() == 0) {
    return 0;
  }
  constexpr std::int64_t kSample = 4096;
  counted = counted.slice(0, 0, std::nullopt, (counted.numel() / kSample) | 1);
  return at::minimum(counted, counted.median() * 4)
      .square()
      .mean()
      .sqrt()
      .item<double>();
}

} // namespace mpsgate
