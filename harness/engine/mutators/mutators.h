#pragma once

#include <string>

#include "harness/engine/mutators/axes.h"
#include "harness/engine/mutators/mutation.h"

namespace mpsgate::engine {

// Other values for one argument that is not a required tensor: each flag, each
// optional present and absent, scalars, dims, and the members of int lists.
// One factor per argument.
std::vector<Factor> argument_mutations(const Base& base);

// Each list of ints without its first member.
Factor shorter_list_mutations(const Base& base);

// With each optional tensor left out, as far as the CPU allows.
Call without_optional_tensors(const Base& base);

// Other values for each number that the op only computes with. No size depends
// on those, so they are safe in an op that trusts its arguments.
Factor number_mutations(const Base& base);

// Gives the call's data, or a factory's result, this dtype.
Mutation to_dtype(at::ScalarType dtype, const Traits& traits);

// The whole call in each other dtype, including those that the op lacks.
Factor dtype_mutations(const Base& base);

// One operand, or the `dtype` argument, in another dtype than the rest.
Factor mixed_dtype_mutations(const Base& base);

// Calls that the CPU refuses: an index just out of range, offsets that do not
// start at 0, and one dim that does not match the others.
Factor invalid_mutations(const Base& base);

// One whole tensor that was never moved to the device.
Factor left_on_host_mutations(const Base& base);

enum class Breadth : std::uint8_t {
  kOneOfEachKind,
  kEveryDim,
};

// The layouts, other than the plain one, for a tensor of this rank.
std::vector<Layout> layouts_for(std::int64_t rank, Breadth breadth);

// The operands whose layout the op must cope with.
std::vector<Slot> layout_slots(const Base& base);

Factor layout_mutations(const Base& base, const Slot& slot, Breadth breadth);

// The same layout on every operand and on the destination.
Factor shared_layout_mutations(const Base& base, Breadth breadth);

// Every operand at an offset, which puts guard elements around it. It stays as
// dense as it was, so an op that trusts its arguments takes this too.
Factor guarded_operands_mutation(const Base& base);

// For out= tensors and incoming gradients.
Factor result_layout_mutations(const Base& base, Breadth breadth);

// One tensor passed as two arguments.
Factor passed_twice_mutations(const Base& base);

// Drops what cannot be: a number with dims, a stride-0 destination, or a lazy
// bit on a dtype that cannot carry it.
void make_layouts_legal(Call& call, const Target& target);

// One operand as a Python number, or as a 0-dim tensor on the host or the
// device, alone or as a view into a larger one. Index tensors on the host too.
Factor placement_mutations(const Base& base);

// Adds or drops leading dims on the operands of the highest rank.
Mutation to_rank(std::int64_t rank, std::int64_t added_size = 2);

// Adds the dims at the end, for an op whose channels are dim 1.
Mutation to_rank_at_end(std::int64_t rank);

// Ranks 0 to 6.
Factor rank_mutations(const Base& base);

// One operand with a dim of size 1, one dim fewer or one dim more.
Factor broadcast_mutations(const Base& base);

// Each axis at 0, at 1 and around each boundary, with the others minimal and
// with them a few tiles wide; and products of two axes across each boundary.
// Sizes past `largest` are left out, as are shapes that cost too much for the
// level.
Factor
size_mutations(const Axes& axes, Level level, std::int64_t largest, Rng& rng);

// The few sizes per axis that are crossed with every other mutation.
Factor key_size_mutations(const Axes& axes, Level level, std::int64_t largest);

// Each axis at 0 with the others minimal or 1, and each two axes at 0.
Factor empty_shape_mutations(const Axes& axes);

// Each axis at that size, with the others minimal.
Factor one_long_axis_mutations(const Axes& axes, std::int64_t size);

// Each axis at 1, with the others as they are.
Factor unit_axis_mutations(const Axes& axes);

// One axis long, another of a width that kernels are written for, and the rest
// small, as in one step of a language model.
Factor fast_path_mutations(const Axes& axes);

// A base that is too large to be mutated a thousand times, with shorter axes.
// Nothing if it is small already, or if its sizes cannot change.
std::optional<Call> scaled_down(const Base& base);

// The last axis past 2^24, where a float32 no longer holds every index.
Factor past_float_range_mutation(const Axes& axes);

// Shapes made of the sizes that kernels are specialised for, and their
// neighbours.
Factor
tile_mutations(const Axes& axes, Level level, std::size_t count, Rng& rng);

// The first axis at 2, and the last past 2^22.
Factor many_columns_mutation(const Axes& axes);

// Past 2^22 along one axis, and past 2^31 elements, which is opt-in.
Factor huge_size_mutations(const Axes& axes);

// Each kind of values, in all of the call's data at once.
Factor value_mutations(const Base& base);

// Of those, all negative and all positive.
Factor one_sign_mutations(const Base& base);

// Each mask all set, all clear, and with whole rows clear.
Factor mask_mutations(const Base& base);

// Each kind in one operand alone; indices repeated, negative and at their ends.
Factor single_operand_value_mutations(const Base& base);

// For a pointwise op: every pair of special values in its first two operands.
// It reads the call's dtype, so it comes after a change of dtype.
Factor special_grid_mutation(const Base& base);

// In place, clone then in place, and out=, as far as the op has those forms.
Factor form_mutations(const Target& target);

// Backward through autograd, with every operand that can require a gradient.
// Empty if the op has no derivative.
Factor gradient_mutation(const Base& base);

// The same for each smaller subset of those operands.
Factor gradient_subset_mutations(const Base& base);

// Two calls in a row that differ in one thing. They find a cache key that
// leaves that thing out, since the second call then gets the first one's graph.

// The call as it is, and then with each difference.
Factor after_the_same_call(const Factor& differences);

// Two values of a scalar argument that a careless key would take for one.
Factor nudged_argument_pairs(const Base& base);

// The first operand plain, and then lazily negated or conjugated.
Factor lazy_bit_pairs(const Base& base);

// A backward op's key often has the result's sizes and not the input's. So
// these make each difference that changes the result's sizes, and resize the
// first operand to undo that.
Factor keeping_result_sizes(const Base& base, const Factor& differences);

// A key with every size in it can still lack an argument, as two strides give
// the same sizes for some inputs. These pairs resize both calls to such an
// input.
Factor pairs_of_equal_sizes(const Base& base, const Factor& differences);

// The same with every stride at 3, under which a small change of padding or of
// dilation leaves the sizes as they are.
Factor pairs_under_long_steps(const Base& base, const Factor& differences);

} // namespace mpsgate::engine
