#include "harness/engine/mutators/mutators.h"

#include "harness/engine/calls/dtypes.h"
#include "oracles/open_answers.h"

namespace mpsgate::engine {
namespace {

// Sixteen subsets at most.
constexpr std::size_t kMostSubsetOperands = 4;

Mutation to_variant(Variant variant) {
  return [variant](Call& call) { call.variant = variant; };
}

Mutation with_gradients(std::vector<Slot> slots) {
  return [slots = std::move(slots)](Call& call) {
    for (const Slot& slot : slots) {
      if (Operand* operand = slot.in(call);
          operand != nullptr && is_inexact(operand->dtype)) {
        operand->requires_grad = true;
        call.variant = Variant::kGrad;
      }
    }
  };
}

// Those for which the backward pass runs and returns something.
std::vector<Slot> differentiable_slots(const Base& base) {
  auto forward = probe(base.call, base.target);
  if (has_free_factors(base.target.traits) || base.target.schema.is_mutable()) {
    return {};
  }
  auto slots = slots_of(base.call);
  std::erase_if(slots, [&](const Slot& slot) {
    Call call = base.with(with_gradients({slot}));
    return call.variant != Variant::kGrad ||
        probe(call, base.target) <= forward;
  });
  return slots;
}

} // namespace

Factor form_mutations(const Target& target) {
  Factor factor;
  if (target.in_place != nullptr) {
    factor = {
        to_variant(Variant::kInPlace), to_variant(Variant::kCloneInPlace)};
  }
  if (target.out != nullptr) {
    factor.push_back(to_variant(Variant::kOut));
    factor.push_back(to_variant(Variant::kOutResized));
  }
  return factor;
}

Factor gradient_mutation(const Base& base) {
  auto slots = differentiable_slots(base);
  return slots.empty() ? Factor() : Factor{with_gradients(slots)};
}

Factor gradient_subset_mutations(const Base& base) {
  auto slots = differentiable_slots(base);
  slots.resize(std::min(slots.size(), kMostSubsetOperands));
  Factor factor;
  for (std::size_t members = 1; members + 1 < (std::size_t{1} << slots.size());
       ++members) {
    std::vector<Slot> subset;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if ((members >> i & 1) != 0) {
        subset.push_back(slots[i]);
      }
    }
    factor.push_back(with_gradients(subset));
  }
  return factor;
}

} // namespace mpsgate::engine
