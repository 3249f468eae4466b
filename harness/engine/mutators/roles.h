#pragma once

#include <string_view>

#include "harness/engine/mutators/mutation.h"

// What an argument is for. A schema gives only its type, so this goes by the
// names that aten uses throughout.
namespace mpsgate::engine {

enum class Role : std::uint8_t {
  kData, // any values will do
  kIndex, // integers that point into something
  kMask,
  kOrdered, // must be ascending, which the CPU does not check
  kFixed, // the values set the amount of work, or must fit other operands
};

Role role_of(const Call& call, const Slot& slot, const Traits& traits);

std::vector<Slot> slots_with(Role role, const Call& call, const Traits& traits);

bool names_a_dim(std::string_view argument);

// An int that selects a mode, or one of a tensor's options.
bool names_a_choice(std::string_view argument);

// An upsampling op's scales, which must agree with its output size.
bool restates_sizes(std::string_view argument, bool is_tensor);

// The elements in the largest operand.
std::int64_t most_elements_of(const Call& call);

// The highest rank among the operands.
std::int64_t rank_of(const Call& call);

} // namespace mpsgate::engine
