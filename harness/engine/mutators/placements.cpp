#include "harness/engine/mutators/mutators.h"

#include <ATen/ATen.h>

#include "harness/engine/mutators/mutation.h"

namespace mpsgate::engine {
namespace {

Mutation to_number(const Slot& slot, const c10::Scalar& number) {
  return on(slot, [number](Operand& operand) {
    operand = {
        number.type(),
        {},
        {},
        {.pattern = Pattern::kGiven,
         .data = at::full({1}, number, number.type())},
        Place::kNumber};
  });
}

} // namespace

Factor placement_mutations(const Base& base) {
  const Traits& traits = base.target.traits;
  Factor factor;
  auto slots = slots_of(base.call, 2);
  for (const Slot& slot : slots) {
    auto role = role_of(base.call, slot, traits);
    for (std::int64_t offset : {0, 5}) {
      for (Place place : {Place::kDevice, Place::kHost}) {
        // With nothing left on the device, or with a host tensor as the one
        // that picks the kernel, it would not be the device's call.
        bool may_be_host = slots.size() > 1 &&
            (traits.pointwise ? role == Role::kData
                              : slot.in(base.call)->sizes.empty() &&
                     slot.argument != "self");
        if ((place == Place::kDevice || may_be_host) && role != Role::kFixed) {
          factor.push_back(on(slot, [=](Operand& operand) {
            operand.sizes = {};
            operand.layout = {.offset = offset};
            operand.place = place;
          }));
        }
      }
    }
    if (traits.has(kTakesNumbers) && slots.size() > 1) {
      for (const c10::Scalar& number :
           {c10::Scalar(3), c10::Scalar(-2.5), c10::Scalar(0.1),
            c10::Scalar(-7), c10::Scalar(true), c10::Scalar(100000.0),
            c10::Scalar((1 << 24) + 1)}) {
        factor.push_back(to_number(slot, number));
      }
    }
    if (slot.argument == "indices" && traits.has(kTakesHostIndices)) {
      factor.push_back(
          on(slot, [](Operand& operand) { operand.place = Place::kHost; }));
    }
  }
  return factor;
}

} // namespace mpsgate::engine
