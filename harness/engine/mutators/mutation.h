#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "harness/core/setup.h"
#include "harness/engine/calls/call.h"
#include "harness/engine/calls/rng.h"
#include "harness/engine/calls/target.h"

namespace mpsgate::engine {

// Changes one thing about a call. It does nothing where that thing is missing.
using Mutation = std::function<void(Call&)>;

// The alternatives for one thing, of which a case takes at most one.
using Factor = std::vector<Mutation>;

// What a mutator works from: a valid call with generated values, which stands
// for the seeds that resemble it.
struct Base {
  Call call;
  const Target& target;
  std::span<const Call> seeds; // all of the overload's
  Level level;

  Call with(const Mutation& mutation) const {
    Call mutated = call;
    mutation(mutated);
    return mutated;
  }

  // The mutations whose result the CPU computes.
  Factor valid(Factor factor) const;
};

// The number of elements that the reference returns. Nothing if it refuses.
std::optional<std::int64_t> probe(const Call& call, const Target& target);

// At most `count` of them, in their order.
Factor sample(Factor factor, std::size_t count, Rng& rng);

// Names an operand in a way that survives changes to the other arguments.
struct Slot {
  std::string argument;
  std::size_t member = 0;

  Operand* in(Call& call) const;
  const Operand* in(const Call& call) const;
};

// Python numbers are left out. Of a long list, `most_members` are given.
std::vector<Slot> slots_of(
    const Call& call,
    std::size_t most_members = SIZE_MAX);

// The mutation that edits one operand.
Mutation on(Slot slot, std::function<void(Operand&)> edit);

// What an argument is for. A schema gives only its type, so this goes by the
// names that aten uses throughout.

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

// Where torch's CPU kernels cannot serve as the reference. A crash of the CPU
// costs only its own case, but a write out of bounds breaks later ones.

// Whether the op checks that its arguments fit each other. Only then may its
// sizes, arguments and values be changed.
bool checks_its_arguments(const Traits& traits);

// Whether the CPU is known to trap, hang, go out of bounds or answer wrongly.
bool cpu_mishandles(const Call& call, const Traits& traits);

// How many times dearer an element is in this op than in a simple one.
double slowness_of(const Traits& traits);

// The same for one more step along a dim, where the CPU loops over it.
double slowness_along(
    const Traits& traits,
    std::string_view argument,
    std::size_t dim);

} // namespace mpsgate::engine
