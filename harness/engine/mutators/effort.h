#pragma once

#include "harness/core/setup.h"
#include "harness/engine/calls/target.h"

namespace mpsgate::engine {

// How much a level spends on one overload.
struct Effort {
  std::size_t seeds_in_every_form; // per dtype
  std::size_t bases;
  std::size_t deep_bases; // the first ones, which also get sizes and pairs
  std::size_t choices; // per factor in the pairs, where a factor has many
  std::size_t tiles;
  std::int64_t largest_in_pairs; // 0 for no pairs
  bool huge_sizes = false;
  bool fast_paths = false; // shapes for which a device has special kernels
};

Effort effort_for(const Target& target, Level level);

} // namespace mpsgate::engine
