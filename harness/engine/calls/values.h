#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>

namespace mpsgate::engine {

enum class Pattern : std::uint8_t {
  kUniform, // in [low, high]
  kGiven, // `data`, cast to the dtype and repeated to fill the tensor
  kDistinct, // a shuffled ramp over [low, high]
  kSorted, // a ramp from low to high
  kTies, // a few round values in [low, high]
  kNan, // uniform, with some NaNs
  kInfinite, // uniform, with some infinities of both signs
  kZeros, // uniform, with many zeros of both signs
  kExtremes, // uniform, with the dtype's largest and smallest values
  kWide, // magnitudes from tiny to large; integers up to the top bit
  kHalves, // multiples of one half in [low, high]
  kDefinite, // well-conditioned, Hermitian, positive definite matrices
};

// The recipe for a tensor's contents.
struct Values {
  Pattern pattern = Pattern::kUniform;
  double low = -9;
  double high = 9;
  at::Tensor data; // for kGiven: flat, on the CPU
  // For recorded data: its name in the seed cache, which the id then shows in
  // place of the numbers. Clear it when you change `data`.
  std::string label;
};

// A contiguous CPU tensor, which may share `values.data`. The same arguments
// give the same bits everywhere.
at::Tensor generate(
    const Values& values,
    at::ScalarType dtype,
    c10::IntArrayRef sizes,
    std::uint64_t seed);

} // namespace mpsgate::engine
