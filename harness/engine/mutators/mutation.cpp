#include "harness/engine/mutators/mutation.h"

#include <numeric>

#include "harness/engine/check/reference.h"
#include "harness/engine/check/trial.h"

namespace mpsgate::engine {

Factor Base::valid(Factor factor) const {
  std::erase_if(factor, [&](const Mutation& mutation) {
    return !probe(with(mutation), target);
  });
  return factor;
}

std::optional<std::int64_t> probe(const Call& call, const Target& target) {
  if (cpu_mishandles(call, target.traits)) {
    return std::nullopt;
  }
  Silence silence;
  try {
    auto results = call.variant == Variant::kAsWritten
        ? reference_results(call, target)
        : values_of(Trial(call, target, 0).run_reference());
    std::int64_t elements = 0;
    for (const auto& result : results) {
      elements += result.defined() ? result.numel() : 0;
    }
    return elements;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

Factor sample(Factor factor, std::size_t count, Rng& rng) {
  while (factor.size() > count) {
    factor.erase(
        factor.begin() + static_cast<std::ptrdiff_t>(rng.below(factor.size())));
  }
  return factor;
}

const Operand* Slot::in(const Call& call) const {
  const Argument* found = find_argument(call, argument);
  if (found == nullptr) {
    return nullptr;
  }
  if (const auto* list = std::get_if<OperandList>(&found->value)) {
    return member < list->size() && (*list)[member] ? &*(*list)[member]
                                                    : nullptr;
  }
  return std::get_if<Operand>(&found->value);
}

Operand* Slot::in(Call& call) const {
  return const_cast<Operand*>(in(std::as_const(call)));
}

std::vector<Slot> slots_of(const Call& call, std::size_t most_members) {
  std::vector<Slot> slots;
  for (const Argument& argument : call.arguments) {
    const auto* list = std::get_if<OperandList>(&argument.value);
    for (std::size_t i = 0;
         i < (list != nullptr ? std::min(list->size(), most_members) : 1);
         ++i) {
      Slot slot{argument.name, i};
      if (const Operand* operand = slot.in(call);
          operand != nullptr && operand->place != Place::kNumber) {
        slots.push_back(std::move(slot));
      }
    }
  }
  return slots;
}

Mutation on(Slot slot, std::function<void(Operand&)> edit) {
  return [slot = std::move(slot), edit = std::move(edit)](Call& call) {
    if (Operand* operand = slot.in(call)) {
      edit(*operand);
    }
  };
}

} // namespace mpsgate::engine
