#include "harness/engine/mutators/mutation.h"

#include "harness/core/text.h"
#include "harness/engine/calls/dtypes.h"

namespace mpsgate::engine {

Role role_of(const Call& call, const Slot& slot, const Traits& traits) {
  const Operand& operand = *slot.in(call);
  const auto& name = slot.argument;
  if (is_one_of(
          name,
          {"sorted_sequence", "boundaries", "bins", "offsets", "spacing"})) {
    return Role::kOrdered;
  }
  if (is_one_of(
          name,
          {"n", "high", "sorter", "repeats", "tensor_indices_or_sections",
           "LU_pivots", "pivots", "input2", "tau", "LD"}) &&
      (name != "input2" || traits.has(kSolver))) {
    return Role::kFixed;
  }
  if (has_any_of(name, {"lengths", "random_samples"})) {
    return Role::kFixed;
  }
  if (is_inexact(operand.dtype)) {
    return Role::kData;
  }
  if (operand.dtype == at::kBool) {
    return has_any_of(name, {"mask", "condition", "indices"}) ||
            main_dtype(call) != at::kBool
        ? Role::kMask
        : Role::kData;
  }
  if (has_any_of(name, {"index", "indices", "target"}) ||
      (name == "self" && traits.has(kIndexesWithSelf))) {
    return Role::kIndex;
  }
  return Role::kData;
}

std::vector<Slot>
slots_with(Role role, const Call& call, const Traits& traits) {
  auto slots = slots_of(call);
  std::erase_if(slots, [&](const Slot& slot) {
    return role_of(call, slot, traits) != role;
  });
  return slots;
}

bool names_a_dim(std::string_view argument) {
  return has_any_of(argument, {"dim", "axis"}) ||
      is_one_of(argument, {"source", "destination"});
}

bool names_a_choice(std::string_view argument) {
  return names_a_dtype(argument) || argument.ends_with("mode") ||
      is_one_of(
             argument,
             {"reduction", "normalization", "layout", "memory_format",
              "physical_layout"});
}

bool restates_sizes(std::string_view argument, bool is_tensor) {
  // The quantised ops have a tensor of that name.
  return !is_tensor &&
      is_one_of(argument, {"scales", "scales_d", "scales_h", "scales_w"});
}

std::int64_t most_elements_of(const Call& call) {
  std::int64_t most = 0;
  for (const Operand* operand : operands_of(call)) {
    most = std::max(most, c10::multiply_integers(operand->sizes));
  }
  return most;
}

std::int64_t rank_of(const Call& call) {
  std::int64_t rank = 0;
  for (const Operand* operand : operands_of(call)) {
    rank = std::max<std::int64_t>(rank, std::ssize(operand->sizes));
  }
  return rank;
}

} // namespace mpsgate::engine
