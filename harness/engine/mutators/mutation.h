#pragma once

#include <functional>
#include <span>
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

} // namespace mpsgate::engine
