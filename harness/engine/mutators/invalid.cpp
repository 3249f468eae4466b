#include "harness/engine/mutators/mutators.h"

#include "harness/engine/mutators/mutation.h"

namespace mpsgate::engine {

Factor invalid_mutations(const Base& base) {
  const Traits& traits = base.target.traits;
  Factor factor;
  auto slots = slots_of(base.call, 2);
  for (const Slot& slot : slots) {
    for (std::size_t dim = 0; dim < slot.in(base.call)->sizes.size(); ++dim) {
      factor.push_back(
          on(slot, [dim](Operand& operand) { operand.sizes[dim] += 1; }));
    }
    auto role = role_of(base.call, slot, traits);
    // Singular, whatever the rounding.
    if (traits.has(kSolver) && role == Role::kData) {
      factor.push_back(on(slot, [](Operand& operand) {
        operand.values = {.low = 0, .high = 0};
      }));
    }
    if (role == Role::kOrdered) {
      factor.push_back(on(slot, [](Operand& operand) {
        operand.values = {
            Pattern::kSorted, operand.values.low + 1, operand.values.high + 1};
      }));
    }
    // Only just past an end, so that a kernel that does not check stays close
    // to its buffer.
    for (std::int64_t size : role == Role::kIndex
             ? slots[0].in(base.call)->sizes
             : std::vector<std::int64_t>()) {
      for (auto index :
           {static_cast<double>(size), static_cast<double>(-size - 1), -1.0}) {
        factor.push_back(on(slot, [index](Operand& operand) {
          operand.values = {.low = index, .high = index};
        }));
      }
    }
  }
  std::erase_if(factor, [&](const Mutation& mutation) {
    return probe(base.with(mutation), base.target).has_value();
  });
  return factor;
}

Factor left_on_host_mutations(const Base& base) {
  Factor factor;
  auto slots = slots_of(base.call, 2);
  for (const Slot& slot : slots.size() > 1 ? slots : std::vector<Slot>()) {
    if (!slot.in(base.call)->sizes.empty()) {
      factor.push_back(
          on(slot, [](Operand& operand) { operand.place = Place::kHost; }));
    }
  }
  return factor;
}

} // namespace mpsgate::engine
