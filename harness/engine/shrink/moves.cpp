#include "harness/engine/shrink/moves.h"

#include <fmt/format.h>

#include <array>

namespace mpsgate::engine::shrinking {
namespace {

// In the order of each enum.
constexpr std::array<const char*, 6> kVariantNeeds{
    "",
    "the call is in place",
    "the call is in place",
    "the call has out=",
    "the call has out=",
    "the call goes through autograd"};
constexpr std::array<const char*, 7> kHistoryNeeds{
    "",
    "the call is repeated",
    "other device work is queued",
    "the allocator reuses dirty memory",
    "several threads make the call",
    "",
    "the host memory is freed before a sync"};
constexpr std::array<const char*, 10> kArrangementNeeds{
    "",
    "is transposed",
    "is column-major",
    "is channels-last",
    "is not contiguous",
    "has gaps between its rows",
    "is expanded",
    "has these strides",
    "is some channels of a channels-last tensor",
    "is a slice along several dims"};

using LayoutEdit = std::function<void(Layout&)>;

// `lift` makes an edit of the layout one of the call.
void add_layout_moves(
    const Layout& layout,
    std::int64_t rank,
    const std::string& name,
    const std::function<Mutation(LayoutEdit)>& lift,
    Moves& moves) {
  auto add = [&](std::string_view need, LayoutEdit edit) {
    moves.push_back(
        {lift(std::move(edit)),
         need.empty() ? "" : fmt::format("{} {}", name, need)});
  };
  auto arrange = [](Arrangement arrangement, std::int64_t dim) {
    return [=](Layout& old) {
      old = {arrangement, dim,     {},           old.offset,
             old.conj,    old.neg, old.untracked};
    };
  };
  add("", [](Layout& old) { old = {}; });
  add("has a storage offset", [](Layout& old) { old.offset = 0; });
  add("is lazily conjugated", [](Layout& old) { old.conj = false; });
  add("is lazily negated", [](Layout& old) { old.neg = false; });
  add("is not marked as a view", [](Layout& old) { old.untracked = false; });
  add(kArrangementNeeds.at(static_cast<std::size_t>(layout.arrangement)),
      arrange(Arrangement::kContiguous, 0));
  // A bug that any strides show ends at the same layout, whichever it had.
  if (layout.arrangement != Arrangement::kContiguous && rank > 0) {
    add("", arrange(Arrangement::kStepped, rank - 1));
  }
  for (std::int64_t dim = 0;
       layout.arrangement == Arrangement::kStrided && dim < rank; ++dim) {
    add("", arrange(Arrangement::kTransposed, dim));
    add("", arrange(Arrangement::kExpanded, dim));
  }
}

std::vector<Slot> all_slots(const Call& call) {
  std::vector<Slot> slots;
  for (const Argument& argument : call.arguments) {
    const auto* list = std::get_if<OperandList>(&argument.value);
    for (std::size_t i = 0; i < (list != nullptr ? list->size() : 1); ++i) {
      if (Slot slot{argument.name, i}; slot.in(call) != nullptr) {
        slots.push_back(std::move(slot));
      }
    }
  }
  return slots;
}

} // namespace

std::vector<Slot> own_slots(const Call& call) {
  auto slots = all_slots(call);
  std::erase_if(slots, [&](const Slot& slot) {
    return slot.in(call)->same_as.has_value();
  });
  return slots;
}

std::string name_of(const Slot& slot, const Call& call) {
  return std::holds_alternative<OperandList>(
             find_argument(call, slot.argument)->value)
      ? fmt::format("`{}[{}]`", slot.argument, slot.member)
      : fmt::format("`{}`", slot.argument);
}

c10::IValue* plain_value(Call& call, std::string_view name) {
  auto found = std::ranges::find(call.arguments, name, &Argument::name);
  return found == call.arguments.end()
      ? nullptr
      : std::get_if<c10::IValue>(&found->value);
}

Moves setting_moves(const Subject& subject) {
  const Call& now = subject.call;
  Moves moves{
      {[](Call& call) { call.earlier.reset(); }, "an earlier call was made"},
      {[](Call& call) { call.history = History::kNone; },
       kHistoryNeeds.at(static_cast<std::size_t>(now.history))},
      {[](Call& call) {
         call.variant = Variant::kAsWritten;
         call.result_layout = {};
         for (Operand* operand : operands_of(call)) {
           operand->requires_grad = false;
         }
       },
       kVariantNeeds.at(static_cast<std::size_t>(now.variant))}};
  if (now.variant == Variant::kCloneInPlace) {
    moves.push_back(
        {[](Call& call) { call.variant = Variant::kInPlace; },
         "it works on a clone"});
  } else if (now.variant == Variant::kOutResized) {
    moves.push_back(
        {[](Call& call) { call.variant = Variant::kOut; }, "`out` is resized"});
  }
  for (const Slot& slot : own_slots(now)) {
    moves.push_back(
        {on(slot, [](Operand& operand) { operand.requires_grad = false; })});
  }
  return moves;
}

Moves layout_moves(const Subject& subject) {
  const Call& now = subject.call;
  Moves moves;
  std::int64_t highest_rank = 1;
  auto slots = all_slots(now);
  for (const Slot& slot : slots) {
    const Operand& operand = *slot.in(now);
    auto name = name_of(slot, now);
    if (operand.same_as) {
      const Slot& original = slots.at(*operand.same_as);
      moves.push_back(
          {on(slot, [copy = *original.in(now)](Operand& old) { old = copy; }),
           fmt::format("{} is {} again", name, name_of(original, now))});
      continue;
    }
    moves.push_back(
        {on(slot, [](Operand& old) { old.place = Place::kDevice; }),
         name +
             (operand.place == Place::kHost ? " is on the CPU"
                                            : " is a Python number")});
    highest_rank =
        std::max<std::int64_t>(highest_rank, std::ssize(operand.sizes));
    auto lift = [&](const LayoutEdit& edit) {
      return on(slot, [edit](Operand& old) { edit(old.layout); });
    };
    add_layout_moves(
        operand.layout, std::ssize(operand.sizes), name, lift, moves);
  }
  add_layout_moves(
      now.result_layout, highest_rank,
      now.variant == Variant::kGrad ? "the incoming gradient" : "`out`",
      [](const LayoutEdit& edit) -> Mutation {
        return [edit](Call& call) { edit(call.result_layout); };
      },
      moves);
  return moves;
}

} // namespace mpsgate::engine::shrinking
