#include "harness/engine/mutators/mutators.h"

#include "harness/core/text.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/mutators/mutation.h"

namespace mpsgate::engine {

Mutation to_dtype(at::ScalarType dtype, const Traits& traits) {
  return [dtype, &traits](Call& call) {
    auto old = main_dtype(call);
    auto slots = slots_of(call);
    std::erase_if(slots, [&](const Slot& slot) {
      auto role = role_of(call, slot, traits);
      // An optimizer's step count and rate are float32 beside any parameters.
      return slot.in(call)->dtype != old ||
          is_one_of(slot.argument, {"state_steps", "lr"}) ||
          role == Role::kMask || (role != Role::kData && !is_inexact(*old));
    });
    for (const Slot& slot : slots) {
      slot.in(call)->dtype = dtype;
    }
    for (Argument& argument : call.arguments) {
      if (names_a_dtype(argument.name) &&
          (slots.empty() ||
           std::get<c10::IValue>(argument.value) == c10::IValue(old))) {
        argument.value = c10::IValue(dtype);
      }
    }
  };
}

Factor dtype_mutations(const Base& base) {
  Factor factor;
  bool factory = operands_of(base.call).empty() &&
      base.target.schema.argumentIndexWithName("dtype");
  for (auto dtype : kMpsDtypes) {
    if (factory) {
      factor.emplace_back([dtype](Call& call) {
        set_argument(call, {"dtype", c10::IValue(dtype)});
      });
    } else if (main_dtype(base.call) && dtype != main_dtype(base.call)) {
      factor.push_back(to_dtype(dtype, base.target.traits));
    }
  }
  return factor;
}

Factor mixed_dtype_mutations(const Base& base) {
  const Traits& traits = base.target.traits;
  Factor factor;
  auto data = slots_with(Role::kData, base.call, traits);
  data.resize(data.size() > 1 ? std::min<std::size_t>(data.size(), 4) : 0);
  auto retype = [](at::ScalarType dtype) {
    return [dtype](Operand& operand) { operand.dtype = dtype; };
  };
  for (const Slot& slot : data) {
    for (auto dtype :
         {at::kFloat, at::kHalf, at::kBFloat16, at::kLong, at::kInt, at::kByte,
          at::kBool, at::kComplexFloat}) {
      if (dtype != slot.in(base.call)->dtype) {
        factor.push_back(on(slot, retype(dtype)));
      }
    }
  }
  for (const Slot& slot : slots_with(Role::kIndex, base.call, traits)) {
    factor.push_back(on(
        slot,
        retype(slot.in(base.call)->dtype == at::kInt ? at::kLong : at::kInt)));
  }
  if (base.target.schema.argumentIndexWithName("dtype") &&
      !operands_of(base.call).empty()) {
    for (auto dtype : kMpsDtypes) {
      factor.emplace_back([dtype](Call& call) {
        set_argument(call, {"dtype", c10::IValue(dtype)});
      });
    }
  }
  return factor;
}

} // namespace mpsgate::engine
