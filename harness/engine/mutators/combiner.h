#pragma once

#include "harness/engine/mutators/mutation.h"

namespace mpsgate::engine {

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

} // namespace mpsgate::engine
