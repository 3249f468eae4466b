#include "harness/engine/mutators/mutators.h"

#include "harness/core/text.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/mutators/mutation.h"

namespace mpsgate::engine {
namespace {

// In elements: one that keeps every dtype 16-byte aligned, and one that keeps
// none even 4-byte aligned where the dtype is narrower.
constexpr std::int64_t kAlignedOffset = 16;
constexpr std::int64_t kOddOffset = 3;
// Past the first 16 KiB page in float32.
constexpr std::int64_t kFarOffset = 4099;

void drop_stride_zero(Layout& layout) {
  if (layout.arrangement == Arrangement::kExpanded) {
    layout = {.offset = layout.offset};
  }
}

// Stride 0 replaces values, which only free data can bear.
bool can_expand(const Base& base, const Slot& slot, std::int64_t dim) {
  const Operand& operand = *slot.in(base.call);
  const Traits& traits = base.target.traits;
  auto role = role_of(base.call, slot, traits);
  bool made_by_forward_op =
      traits.backward && !slot.argument.starts_with("grad");
  bool made_singular = operand.values.pattern == Pattern::kDefinite ||
      (traits.has(kSolver) && dim + 2 >= std::ssize(operand.sizes));
  return role != Role::kFixed && role != Role::kOrdered &&
      !made_by_forward_op && !made_singular;
}

} // namespace

std::vector<Layout> layouts_for(std::int64_t rank, Breadth breadth) {
  bool every = breadth == Breadth::kEveryDim;
  std::vector<Layout> layouts{
      {.offset = kOddOffset}, {.offset = kAlignedOffset}};
  for (std::int64_t dim = 0; dim < rank; ++dim) {
    bool last = dim == rank - 1;
    if (every || last) {
      layouts.push_back({Arrangement::kStepped, dim});
    }
    // A slice along the first dim is only an offset.
    if (dim > 0 && (every || (last && rank > 2))) {
      layouts.push_back({Arrangement::kSliced, dim, {}, last ? 1 : 0});
    }
    if (every || dim == 0 || last) {
      layouts.push_back({Arrangement::kExpanded, dim});
    }
    if (!last && (every || dim == 0 || dim >= rank - 3)) {
      layouts.push_back({Arrangement::kTransposed, dim});
    }
  }
  if (rank > 1) {
    layouts.push_back({Arrangement::kWindow, 0, {}, 1});
  }
  if (rank > 3) {
    layouts.push_back({Arrangement::kChannelsLast});
  }
  if (every && rank > 3) {
    layouts.push_back({Arrangement::kChannelSlice, 0, {}, 1});
  }
  if (every && rank > 1) {
    layouts.push_back(
        {rank > 3 ? Arrangement::kChannelsLast : Arrangement::kTransposed,
         rank > 3 ? 0 : rank - 2,
         {},
         kOddOffset});
  }
  if (every && rank > 2) {
    layouts.push_back({Arrangement::kReversed});
  }
  layouts.push_back({.conj = true, .neg = !every});
  if (every) {
    layouts.push_back({.neg = true});
    layouts.push_back({.offset = kOddOffset, .untracked = true});
    layouts.push_back({.offset = kFarOffset});
    layouts.push_back(
        {Arrangement::kTransposed,
         std::max<std::int64_t>(rank - 2, 0),
         {},
         0,
         true});
  }
  return layouts;
}

std::vector<Slot> layout_slots(const Base& base) {
  auto slots = slots_of(base.call, 3);
  const Traits& traits = base.target.traits;
  // An internal op may assume that its forward op made the other operands.
  std::erase_if(slots, [&](const Slot& slot) {
    return traits.has(kReadsLayout) || traits.has(kNeedsDenseOperands) ||
        (traits.internal && !slot.argument.starts_with("grad") &&
         !is_one_of(slot.argument, {"self", "input"}));
  });
  return slots;
}

Factor layout_mutations(const Base& base, const Slot& slot, Breadth breadth) {
  const Operand& operand = *slot.in(base.call);
  Factor factor;
  for (const Layout& layout : layouts_for(std::ssize(operand.sizes), breadth)) {
    if (layout.arrangement != Arrangement::kExpanded ||
        can_expand(base, slot, layout.dim)) {
      factor.push_back(
          on(slot, [layout](Operand& edited) { edited.layout = layout; }));
    }
  }
  return factor;
}

Factor shared_layout_mutations(const Base& base, Breadth breadth) {
  Factor factor;
  auto slots = layout_slots(base);
  for (const Layout& layout : layouts_for(rank_of(base.call), breadth)) {
    if (slots.empty() || layout.arrangement == Arrangement::kExpanded) {
      continue;
    }
    factor.emplace_back([layout, slots](Call& call) {
      call.result_layout = layout;
      for (const Slot& slot : slots) {
        on(slot, [&](Operand& operand) { operand.layout = layout; })(call);
      }
    });
  }
  return factor;
}

Factor guarded_operands_mutation(const Base& base) {
  if (base.target.traits.has(kReadsLayout)) {
    return {};
  }
  return {[](Call& call) {
    for (const Slot& slot : slots_of(call)) {
      slot.in(call)->layout.offset += kAlignedOffset;
    }
  }};
}

Factor result_layout_mutations(const Base& base, Breadth breadth) {
  Factor factor;
  for (const Layout& layout :
       layouts_for(std::max<std::int64_t>(rank_of(base.call), 2), breadth)) {
    factor.emplace_back([layout](Call& call) { call.result_layout = layout; });
  }
  return factor;
}

Factor passed_twice_mutations(const Base& base) {
  Factor factor;
  auto operands = operands_of(base.call);
  for (std::size_t second = 1;
       second < std::min<std::size_t>(operands.size(), 4); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      if (operands[first]->sizes == operands[second]->sizes &&
          operands[first]->dtype == operands[second]->dtype &&
          operands[first]->place == operands[second]->place &&
          (base.target.traits.pointwise || !base.target.schema.is_mutable())) {
        factor.emplace_back([first, second](Call& call) {
          operands_of(call)[second]->same_as = first;
        });
      }
    }
  }
  return factor;
}

void make_layouts_legal(Call& call, const Target& target) {
  for (Operand* operand : operands_of(call)) {
    if (operand->place == Place::kNumber) {
      operand->sizes = {};
      operand->layout = {};
    }
  }
  bool in_place = call.variant == Variant::kInPlace;
  for (const Slot& slot : slots_of(call)) {
    Operand& operand = *slot.in(call);
    operand.layout.conj &= at::isComplexType(operand.dtype);
    // A real tensor gets the bit as the imaginary part of a conjugate.
    operand.layout.neg &=
        is_inexact(operand.dtype) && operand.dtype != at::kBFloat16;
    auto index = target.schema.argumentIndexWithName(slot.argument);
    const auto* alias =
        index ? target.schema.arguments()[*index].alias_info() : nullptr;
    bool statistic = slot.argument.starts_with("running_");
    if ((in_place && index == 0) || (alias != nullptr && alias->isWrite()) ||
        statistic) {
      drop_stride_zero(operand.layout);
    }
    operand.layout.neg &= !statistic;
  }
  auto dtype = main_dtype(call).value_or(at::kFloat);
  call.result_layout.conj &= at::isComplexType(dtype);
  call.result_layout.neg = false;
  if (call.variant == Variant::kOut) {
    drop_stride_zero(call.result_layout);
  } else if (call.variant != Variant::kGrad) {
    call.result_layout = {};
  }
}

} // namespace mpsgate::engine
