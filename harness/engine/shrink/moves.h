#pragma once

#include <string>
#include <vector>

#include "harness/engine/mutators/mutation.h"

// The ways to make a call simpler. None of them asks whether the result is a
// valid call.
namespace mpsgate::engine::shrinking {

struct Move {
  Mutation edit;
  // What the failure needs if the call passes after this edit; may be empty.
  std::string need;
};

using Moves = std::vector<Move>;

// A call, and what its moves depend on.
struct Subject {
  const Call& call;
  const Target& target;
  std::uint64_t seed;
};

// No earlier call, no history, the functional form.
Moves setting_moves(const Subject& subject);
// Plain layouts, on the device.
Moves layout_moves(const Subject& subject);
// Defaults, small numbers, short lists.
Moves argument_moves(const Subject& subject);
Moves dtype_moves(const Subject& subject);
// Small whole numbers.
Moves value_moves(const Subject& subject);
// For a failure that needs other values: a few of those that it has.
Moves sample_moves(const Subject& subject);
Moves rank_moves(const Subject& subject);

// Changes the dtype of the call's data.
Mutation retype(at::ScalarType dtype, const Traits& traits);

// A number that can be lowered to 1: sizes that are equal, or an offset.
struct Quantity {
  std::int64_t value = 0;
  std::function<Mutation(std::int64_t)> set;
  std::string noun; // "size"
  std::vector<std::string> places; // " in dim 1 of `self`", or ""
};

// Those that lower several sizes together come before those that lower fewer.
std::vector<Quantity> quantities_of(const Subject& subject);

// Every operand but those that repeat an earlier one, as in add(x, x).
std::vector<Slot> own_slots(const Call& call);

// "`self`", "`tensors[1]`"
std::string name_of(const Slot& slot, const Call& call);

// Null where the argument is missing or holds tensors.
c10::IValue* plain_value(Call& call, std::string_view name);

} // namespace mpsgate::engine::shrinking
