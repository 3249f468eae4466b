#include "harness/engine/calls/values.h"

#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>

#include <cmath>
#include <limits>
#include <span>

#include "harness/engine/calls/dtypes.h"
#include "harness/engine/calls/rng.h"

namespace mpsgate::engine {
namespace {

// What a dtype holds. `tiny` is the smallest normal number.
template <typename T>
struct Limits {
  T lowest, highest, tiny;
};

Limits<float> float_limits(at::ScalarType dtype) {
  switch (c10::toRealValueType(dtype)) {
    case at::kHalf:
      return {-65504.0F, 65504.0F, 0x1p-14F};
    case at::kBFloat16:
      return {-0x1.fep127F, 0x1.fep127F, 0x1p-126F};
    default:
      return {-0x1.fffffep127F, 0x1.fffffep127F, 0x1p-126F};
  }
}

Limits<std::int64_t> integer_limits(at::ScalarType dtype) {
  if (dtype == at::kBool) {
    return {0, 1, 1};
  }
  auto bits = 8 * c10::elementSize(dtype) - (c10::isSignedType(dtype) ? 1 : 0);
  auto highest = static_cast<std::int64_t>(
      ~std::uint64_t{0} >> (64 - std::min<std::size_t>(bits, 63)));
  return {c10::isSignedType(dtype) ? -highest - 1 : 0, highest, 1};
}

// Replaces about one element in eight, and at least one, with a special value.
// In a long tensor there are only a few, or every reduction would hold one.
template <typename T>
void sprinkle(std::span<T> elements, std::vector<T> specials, Rng& rng) {
  rng.shuffle(specials);
  std::size_t count = std::min<std::size_t>(elements.size() / 4 + 1, 12);
  count = elements.size() > 4 ? 1 + rng.below(count) : 1;
  count = std::max(count, std::min(specials.size(), elements.size() / 2));
  for (std::size_t i = 0; i < count; ++i) {
    elements[rng.below(elements.size())] = specials[i % specials.size()];
  }
}

// The patterns that mean the same for floats and integers. `at` maps a
// fraction in [0, 1] into the range.
template <typename T, typename At>
void fill_range(std::span<T> elements, Pattern pattern, At at, Rng& rng) {
  if (pattern == Pattern::kDistinct || pattern == Pattern::kSorted) {
    auto last = static_cast<double>(elements.size() - 1);
    for (std::size_t i = 0; i < elements.size(); ++i) {
      elements[i] =
          at(last > 0 ? static_cast<double>(i) / last
                      : pattern == Pattern::kDistinct);
    }
    if (pattern == Pattern::kDistinct) {
      rng.shuffle(elements);
    }
  } else if (pattern == Pattern::kTies) {
    for (T& element : elements) {
      element = at(0.25 * static_cast<double>(1 + rng.below(3)));
    }
  } else {
    for (T& element : elements) {
      element = at(rng.unit());
    }
  }
  if (pattern == Pattern::kZeros) {
    for (T& element : elements) {
      auto choice = rng.below(4);
      element = choice > 1 ? element : (choice == 0 ? T{0} : -T{0});
    }
  }
}

void fill_floats(
    std::span<float> elements,
    const Values& values,
    Limits<float> limits,
    Rng& rng) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  auto at = [&](double fraction) {
    // Apart, since only some processors would fuse them, and round otherwise.
    double step = fraction * (values.high - values.low);
    return static_cast<float>(values.low + step);
  };
  fill_range(elements, values.pattern, at, rng);
  switch (values.pattern) {
    case Pattern::kNan:
      return sprinkle(elements, {std::nanf("")}, rng);
    case Pattern::kInfinite:
      return sprinkle(elements, {kInfinity, -kInfinity}, rng);
    case Pattern::kExtremes:
      return sprinkle(
          elements, {limits.lowest, limits.highest, limits.tiny, -limits.tiny},
          rng);
    case Pattern::kHalves:
      for (float& element : elements) {
        element = std::round(2 * element) / 2;
      }
      return;
    case Pattern::kWide:
      // Small enough that a square neither overflows nor underflows in float32.
      for (float& element : elements) {
        int reach = std::min(std::ilogb(limits.highest) - 2, 34);
        int exponent = static_cast<int>(rng.below(2 * reach + 1)) - reach;
        element = std::copysign(
            std::ldexp(static_cast<float>(1 + rng.unit()), exponent), element);
      }
      return;
    default:
      return;
  }
}

void fill_integers(
    std::span<std::int64_t> elements,
    const Values& values,
    Limits<std::int64_t> limits,
    Rng& rng) {
  auto clamp = [&](double bound) {
    return std::clamp(
        bound, static_cast<double>(limits.lowest),
        std::min(static_cast<double>(limits.highest), 0x1p62));
  };
  double low = clamp(std::ceil(values.low));
  double high = std::max(low, clamp(std::floor(values.high)));
  auto at = [&](double fraction) {
    return static_cast<std::int64_t>(
        std::min(high, low + std::floor(fraction * (high - low + 1))));
  };
  fill_range(elements, values.pattern, at, rng);
  // One zero divisor would make the whole call invalid, so zeros in a signed
  // range come only with the patterns that ask for them.
  bool wants_zeros =
      values.pattern == Pattern::kZeros || values.pattern == Pattern::kSorted;
  if (values.low < 0 && high > 1 && !wants_zeros) {
    std::ranges::replace(elements, 0, static_cast<std::int64_t>(high));
  }
  if (values.pattern == Pattern::kExtremes) {
    sprinkle(
        elements, {limits.lowest, limits.highest, limits.highest - 1}, rng);
  } else if (values.pattern == Pattern::kWide) {
    int bits = std::bit_width(static_cast<std::uint64_t>(limits.highest));
    for (auto& element : elements) {
      // Half of them use the top bit; the rest have any length.
      auto dropped = rng.below(2) == 0 ? 0 : rng.below(bits);
      auto magnitude = static_cast<std::int64_t>(
          ((rng.next() | (std::uint64_t{1} << 63)) >> (64 - bits)) >> dropped);
      element = element < 0 ? -magnitude : magnitude;
    }
  }
}

// Strict diagonal dominance makes a Hermitian matrix definite, and keeps its
// triangles well conditioned too.
at::Tensor make_definite(const at::Tensor& noise) {
  if (noise.dim() < 2 || noise.size(-1) != noise.size(-2)) {
    return noise;
  }
  auto matrix = (noise + noise.mH()).contiguous();
  auto diagonal = matrix.diagonal(0, -2, -1);
  diagonal.copy_(diagonal.abs() + matrix.abs().sum(-1).ceil() + 1);
  return matrix;
}

at::Tensor repeat_to_fill(
    const at::Tensor& data,
    at::ScalarType dtype,
    c10::IntArrayRef sizes) {
  std::int64_t count = c10::multiply_integers(sizes);
  if (data.numel() == 0) {
    return at::zeros(sizes, dtype);
  }
  auto flat = data.scalar_type() == dtype ? data : data.to(dtype);
  if (flat.numel() != count) {
    flat = flat.repeat(count / flat.numel() + 1).narrow(0, 0, count);
  }
  return flat.view(sizes);
}

} // namespace

at::Tensor generate(
    const Values& values,
    at::ScalarType dtype,
    c10::IntArrayRef sizes,
    std::uint64_t seed) {
  at::AutoDispatchBelowADInplaceOrView plumbing;
  if (values.pattern == Pattern::kGiven) {
    return repeat_to_fill(values.data, dtype, sizes);
  }
  auto made = !is_inexact(dtype) ? at::kLong
      : at::isComplexType(dtype) ? at::kComplexFloat
                                 : at::kFloat;
  at::Tensor tensor = at::detail::empty_cpu(sizes, made);
  Rng rng(seed);
  if (tensor.numel() > 0 && made == at::kLong) {
    fill_integers(
        {tensor.data_ptr<std::int64_t>(),
         tensor.nbytes() / sizeof(std::int64_t)},
        values, integer_limits(dtype), rng);
  } else if (tensor.numel() > 0) {
    fill_floats(
        {static_cast<float*>(tensor.data_ptr()),
         tensor.nbytes() / sizeof(float)},
        values, float_limits(dtype), rng);
  }
  if (values.pattern == Pattern::kDefinite) {
    tensor = make_definite(tensor);
  }
  return made == dtype ? tensor : tensor.to(dtype);
}

} // namespace mpsgate::engine
