#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "harness/core/setup.h"
#include "harness/engine/calls/call.h"
#include "harness/engine/calls/rng.h"
#include "harness/engine/calls/target.h"
#include "harness/engine/mutators/mutation.h"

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

Factor joined(std::initializer_list<Factor> factors);

// False where a mutation has left a call with no reference, or with nowhere for
// the device to write.
bool can_be_checked(const Call& call, const Target& target);

// Applies mutations to a base, and appends the calls that can be checked.
class Combiner {
 public:
  Combiner(const Base& base, std::vector<Call>& calls)
      : base_(base), calls_(calls) {}

  void emit(Call call);
  // The full product of these factors, applied in order.
  void cross(std::initializer_list<Factor> factors);
  // Enough rows that every two choices meet.
  void cross_pairwise(const std::vector<Factor>& factors, Rng& rng);

 private:
  void cross(std::span<const Factor> factors, const Call& call);

  const Base& base_;
  std::vector<Call>& calls_;
};

// The seeds, which all call `target`, and their mutations at this level.
// Runs the reference to learn which dims are tied; never touches the device.
std::vector<Call>
mutate(std::span<const Call> seeds, const Target& target, const Plan& plan);

// Up to `count` valid seeds that differ most from each other, richest first.
// Their data is generated in place of the recorded values, within the same
// domain, so that it follows a change of size, dtype or --seed.
std::vector<Call> choose_bases(
    std::span<const Call> seeds,
    const Target& target,
    std::size_t count);

// Appends the base's mutations, singly and combined. `place` is the base's
// among its overload's: the first ones get the dearer mutations.
void add_crossings(
    const Base& base,
    std::size_t place,
    const Effort& effort,
    Rng& rng,
    std::vector<Call>& calls);

// Rows of one level per factor, in which every two levels of two different
// factors meet. Level 0 is "unchanged", and factor i has levels 1 to counts[i].
// There are about as many rows as the product of the two largest counts.
std::vector<std::vector<std::size_t>> pairwise_rows(
    const std::vector<std::size_t>& counts,
    Rng& rng);

} // namespace mpsgate::engine
