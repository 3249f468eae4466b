#pragma once

#include "oracles/evidence.h"

namespace mpsgate {

// The results of repeating a call that draws random numbers.
struct Draws {
  std::vector<Tensors> cpu; // as many as the device's, or none
  std::vector<Tensors> device; // one after another, from one seed
  // The device's first draw after seeding it again; empty if it has no seed.
  Tensors replayed;
};

// Enough for the distribution of a thousand elements to be judged.
inline constexpr std::size_t kManyDraws = 12;

// The same for a result of any size.
std::size_t draws_for(std::int64_t elements);

// Seeding repeats a draw, the next draw is new, each lies in the op's support,
// and many together have the CPU's distribution. The streams are not compared.
Objection judge_random(const Evidence& evidence, const Draws& draws);

} // namespace mpsgate
