#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>

#include "harness/core/finding.h"

namespace mpsgate::oracles {

// For CPU tensors of the same sizes and dtype.
bool same_bits(const at::Tensor& left, const at::Tensor& right);

// True where two elements differ. NaN equals NaN, and 0 equals -0.
at::Tensor differs(const at::Tensor& left, const at::Tensor& right);

bool any_set(const at::Tensor& mask);

bool is_inexact(const at::Tensor& tensor);

// As float64 or complex128.
at::Tensor widen(const at::Tensor& tensor);

// The gap between 1 and the next value, and the smallest normal value.
double epsilon_of(at::ScalarType dtype);
double tiny_of(at::ScalarType dtype);

inline constexpr double kLargestHalf = 65504;

// The largest finite magnitude, or 0.
double largest(const at::Tensor& tensor);

// Counts the wrong elements, where excess > 0, and gives the one whose `excess`
// is largest.
Finding worst_element(
    Symptom symptom,
    const at::Tensor& excess,
    const at::Tensor& expected,
    const at::Tensor& actual);

// For Outcome::wrong_map.
std::string map_of(const at::Tensor& wrong);

// Seeded float64 noise in [-1, 1] that leaves torch's generator alone. One
// tensor never gets the noise of another from the same source.
class Noise {
 public:
  explicit Noise(std::uint64_t seed);

  at::Tensor like(const at::Tensor& tensor);

 private:
  at::Generator generator_;
};

} // namespace mpsgate::oracles
