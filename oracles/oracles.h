#pragma once

#include <cstdint>
#include <functional>

#include "oracles/evidence.h"

namespace mpsgate::oracles {

// Integers, bools and moved data are exact. Floats lie within a budget around a
// float64 reference. Answers that are not unique are judged by property first.
Objection judge_values(Evidence evidence);

struct MetadataRules {
  bool strides = false; // the call asks for a memory format
  std::optional<bool> on_host; // where the results must lie
  bool first_is_a_tensor = true; // and no number
};

// The results have the CPU's count, dtypes and sizes. Strides are the device's
// choice, unless the result is a view or the call names a format.
Objection judge_metadata(
    const Observation& expected,
    const Observation& actual,
    const MetadataRules& rules);

// A result shares an operand's storage only where the CPU's does, and must do
// so where `promised`, which is the schema's word. Sharing below the level of
// storages shows in the memory oracle, since each new result is overwritten
// before the operands are read back.
Objection judge_aliasing(
    const Observation& expected,
    const Observation& actual,
    bool promised);

// A buffer of `count` elements that no op would write: NaN, or a fixed pattern.
// With `finite`, floats are a small number, since adding to a NaN leaves no
// trace.
at::Tensor
poisoned(std::int64_t count, at::ScalarType dtype, bool finite = false);

// Each operand's buffer is as it was `before`, apart from the elements of
// results that lie in it. `written` says which operands the call may write.
Objection judge_memory(
    const Tensors& before,
    const std::vector<bool>& written,
    const Observation& expected,
    const Observation& actual);

// True if every element where `wrong` is set still holds the poison.
bool left_unwritten(const at::Tensor& actual, const at::Tensor& wrong);

// The results of repeating a call that draws random numbers.
struct Draws {
  std::vector<Tensors> cpu; // as many as the device's, or none
  std::vector<Tensors> device; // one after another, from one seed
  // The device's first draw after seeding it again; empty if it has no seed.
  Tensors reseeded;
};

// Enough for the distribution of a thousand elements to be judged.
inline constexpr std::size_t kManyDraws = 12;

// The same for a result of any size.
std::size_t draws_for(std::int64_t elements);

// Seeding repeats a draw, the next draw is new, each lies in the op's support,
// and many together have the CPU's distribution. The streams are not compared.
Objection judge_random(const Evidence& evidence, const Draws& draws);

// Memory does not grow with each repeat of one call. Caches and pools grow at
// first and then stop, so only growth that lasts through every window counts.
Objection judge_leak(
    const std::function<void()>& call,
    const std::function<std::int64_t()>& bytes_in_use);

} // namespace mpsgate::oracles
