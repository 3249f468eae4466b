#include "harness/engine/mutators/mutate.h"

#include "harness/engine/calls/dtypes.h"
#include "harness/engine/check/trial.h"
#include "harness/engine/mutators/mutation.h"
#include "harness/engine/mutators/mutators.h"

namespace mpsgate::engine {
namespace {

constexpr std::int64_t kEverySize = INT64_MAX;

Factor with_history(std::initializer_list<History> histories) {
  Factor factor;
  for (History history : histories) {
    factor.emplace_back([history](Call& call) { call.history = history; });
  }
  return factor;
}

// The mutations of one base, and the order in which they are combined.
class Crossings : Combiner {
 public:
  Crossings(
      const Base& base,
      const Effort& effort,
      Rng& rng,
      std::vector<Call>& calls)
      : Combiner(base, calls),
        base_(base),
        effort_(effort),
        rng_(rng),
        is_public_(checks_its_arguments(base.target.traits)),
        dtypes_(base.valid(dtype_mutations(base))),
        gradient_(gradient_mutation(base)),
        variants_(
            joined({base.valid(form_mutations(base.target)), gradient_})) {
    for (Factor& factor :
         is_public_ ? argument_mutations(base) : std::vector<Factor>()) {
      every_argument_ = joined({every_argument_, factor});
      arguments_.push_back(base.valid(std::move(factor)));
    }
  }

  // One change at a time, and the cheap crossings.
  void add_singles() {
    emit(base_.call);
    cross({dtypes_});
    cross({variants_});
    cross({gradient_, dtypes_});
    cross({gradient_subset_mutations(base_)});
    for (const Slot& slot : layout_slots(base_)) {
      cross({layout_mutations(base_, slot, Breadth::kEveryDim)});
    }
    auto shared = shared_layout_mutations(base_, Breadth::kOneOfEachKind);
    cross({shared});
    cross({shared, gradient_});
    if (is_public_) {
      cross({every_argument_});
      cross({value_mutations(base_)});
      cross({mask_mutations(base_)});
      cross({base_.valid(broadcast_mutations(base_))});
    } else {
      cross({base_.valid(number_mutations(base_))});
    }
  }

  // What needs doing only once for an overload.
  void add_specials() {
    cross({dtype_mutations(base_)});
    for (auto dtype : kRareDtypes) {
      cross(
          {base_.valid({to_dtype(dtype, base_.target.traits)}),
           is_public_ ? sample(value_mutations(base_), 12, rng_) : Factor()});
    }
    cross({result_layout_mutations(base_, Breadth::kEveryDim), variants_});
    cross(
        {with_history(
             {History::kRepeated, History::kChained, History::kDirtyAllocator}),
         joined({{unchanged}, variants_})});
    cross({with_history({History::kThreads})});
    if (!is_public_) {
      return;
    }
    cross({invalid_mutations(base_)});
    cross({left_on_host_mutations(base_)});
    cross({mixed_dtype_mutations(base_)});
    cross({single_operand_value_mutations(base_)});
    cross({joined({{unchanged}, dtypes_}), special_grid_mutation(base_)});
    cross(
        {base_.valid(placement_mutations(base_)),
         joined({{unchanged}, sample(dtypes_, 2, rng_)})});
    cross({rank_mutations(base_)});
    cross({broadcast_mutations(base_)});
    cross(
        {passed_twice_mutations(base_),
         base_.target.traits.pointwise ? joined({{unchanged}, variants_})
                                       : joined({{unchanged}, gradient_})});
    cross({base_.valid(nudged_argument_pairs(base_))});
  }

  void add_key_sizes() {
    if (is_public_) {
      Axes axes(base_);
      cross({key_size_mutations(axes, Level::kQuick, 1025)});
    }
  }

  void add_sizes_and_pairs(std::int64_t largest, bool huge) {
    if (!is_public_) {
      add_pairs({});
      return;
    }
    Axes axes(base_);
    auto tiles = tile_mutations(axes, base_.level, effort_.tiles, rng_);
    cross({size_mutations(axes, base_.level, largest, rng_)});
    if (huge) {
      cross({huge_size_mutations(axes)});
      cross({along_first_dim(), many_columns_mutation(axes)});
    }
    if (huge && counts_in_long()) {
      cross({past_float_range_mutation(axes)});
    }
    // Specialised kernels also differ by dtype, direction and arguments.
    for (const Mutation& tile : tiles) {
      Call call = base_.call;
      for (const Factor& factor :
           {sample(all_arguments(), 1, rng_),
            {tile},
            sample(dtypes_, 1, rng_),
            gradient_}) {
        if (!factor.empty()) {
          factor[0](call);
          emit(call);
        }
      }
    }
    auto sizes = key_size_mutations(
        axes, base_.level, std::min(largest, effort_.largest_in_pairs));
    if (largest == kEverySize) {
      add_long_axes(axes);
    }
    cross(
        {sample(tiles, 1, rng_),
         with_history(
             {History::kLeak, History::kRepeated, History::kDirtyAllocator}),
         joined({{unchanged}, gradient_})});
    add_sequences(axes);
    add_pairs(joined(
        {sizes, base_.valid(rank_mutations(base_)),
         sample(base_.valid(broadcast_mutations(base_)), 2, rng_)}));
    add_argument_pairs();
    cross({base_.valid(empty_shape_mutations(axes))});
  }

  // A cache key that lacks an argument often has the sizes of a tensor that go
  // with it, as a norm's weight does with its shape. So these pairs start from
  // the call without its optional tensors.
  void add_bare_sequences(std::vector<Call>& calls) const {
    if (!is_public_ || base_.target.traits.pointwise) {
      return;
    }
    const Base bare{
        without_optional_tensors(base_), base_.target, base_.seeds,
        base_.level};
    auto differences = shorter_list_mutations(bare);
    if (operands_of(bare.call).size() < operands_of(base_.call).size()) {
      differences = joined({differences, every_argument_});
    }
    auto gradient = gradient_mutation(bare);
    Combiner(bare, calls)
        .cross(
            {gradient.empty() ? Factor{unchanged} : gradient,
             after_the_same_call(bare.valid(differences))});
  }

 private:
  static void unchanged(Call& /*call*/) {}

  Factor all_arguments() const {
    Factor all;
    for (const Factor& factor : arguments_) {
      all = joined({all, factor});
    }
    return all;
  }

  // Work along an outer dim takes another kernel.
  Factor along_first_dim() const {
    auto dim = plain_argument(base_.call, "dim");
    bool takes_dim = base_.target.schema.argumentIndexWithName("dim") &&
        (dim.isInt() || dim.isNone());
    return takes_dim ? base_.valid({[](Call& call) {
      set_argument(call, {"dim", c10::IValue(0)});
    }})
                     : Factor();
  }

  // Indices and counts, which a kernel may keep in a float.
  bool counts_in_long() const {
    return !base_.target.traits.pointwise &&
        std::ranges::any_of(
            reference_results(base_.call, base_.target),
            [](const at::Tensor& result) {
              return result.defined() && result.scalar_type() == at::kLong;
            });
  }

  // In a row of pairs, a third change can make the call invalid or move the
  // work to another dim. The pairs that kernels most often get wrong stand
  // alone.
  void add_undiluted_pairs(const Axes& axes) {
    // A narrow accumulator overflows.
    cross({one_long_axis_mutations(axes, 1025), dtypes_});
    // An idle lane adds a zero.
    cross(
        {one_long_axis_mutations(axes, 33), dtypes_,
         one_sign_mutations(base_)});
    // A dim of size 1 may have any stride, and a tensor is then in two formats.
    auto slots = layout_slots(base_);
    for (std::size_t i = 0; i < std::min<std::size_t>(slots.size(), 2); ++i) {
      cross(
          {unit_axis_mutations(axes),
           layout_mutations(base_, slots[i], Breadth::kOneOfEachKind)});
    }
  }

  void add_long_axes(const Axes& axes) {
    if (!base_.target.traits.pointwise) {
      add_undiluted_pairs(axes);
    }
    if (effort_.fast_paths) {
      add_fast_paths(fast_path_mutations(axes));
    }
    add_longest_pairs(one_long_axis_mutations(axes, (1 << 16) + 1));
  }

  Factor halves() const {
    const Traits& traits = base_.target.traits;
    return base_.valid(
        {to_dtype(at::kHalf, traits), to_dtype(at::kBFloat16, traits)});
  }

  // Each in float32, in a half type, and with one other change.
  void add_fast_paths(const Factor& shapes) {
    auto narrow = halves();
    auto changes = joined(
        {all_arguments(), gradient_,
         shared_layout_mutations(base_, Breadth::kOneOfEachKind)});
    for (const Mutation& shape : shapes) {
      cross({{shape}, joined({{unchanged}, sample(narrow, 1, rng_)})});
      cross({sample(changes, 1, rng_), {shape}});
    }
  }

  // The longest sizes are too dear to cross with everything at the quick level.
  void add_longest_pairs(const Factor& longest) {
    cross({longest, gradient_});
    bool full = base_.level == Level::kFull;
    cross({longest, full ? dtypes_ : halves()});
    auto shared = shared_layout_mutations(base_, Breadth::kOneOfEachKind);
    for (const Mutation& size : longest) {
      cross({{size}, sample(dtypes_, 1, rng_)});
      cross(
          {{size},
           sample(
               joined({shared, variants_, value_mutations(base_)}),
               full ? 16 : 1, rng_)});
    }
  }

  // Which arguments a cache key has is decided one by one, so all are tried.
  void add_sequences(const Axes& axes) {
    auto arguments = all_arguments();
    auto others = sample(
        joined({dtypes_, key_size_mutations(axes, Level::kQuick, 64)}),
        2 * effort_.choices, rng_);
    auto directions = joined({{unchanged}, gradient_});
    cross({directions, after_the_same_call(joined({arguments, others}))});
    if (!gradient_.empty() && !base_.target.traits.pointwise) {
      cross(
          {gradient_,
           after_the_same_call(keeping_result_sizes(base_, arguments))});
    }
    cross({directions, pairs_of_equal_sizes(base_, arguments)});
    cross({directions, pairs_under_long_steps(base_, arguments)});
    auto slots = layout_slots(base_);
    for (std::size_t i = 0; i < std::min<std::size_t>(slots.size(), 2) &&
         !base_.target.traits.pointwise;
         ++i) {
      cross({after_the_same_call(
          layout_mutations(base_, slots[i], Breadth::kOneOfEachKind))});
    }
    cross({base_.valid(lazy_bit_pairs(base_))});
    // A bound shows only on elements that lie between its two values.
    cross(
        {directions, sample(one_long_axis_mutations(axes, 257), 1, rng_),
         base_.valid(nudged_argument_pairs(base_))});
  }

  void add_pairs(const Factor& shapes) {
    std::vector<Factor> factors{
        sample(all_arguments(), effort_.choices, rng_), shapes, dtypes_};
    if (is_public_) {
      factors.push_back(value_mutations(base_));
    }
    auto slots = layout_slots(base_);
    for (std::size_t i = 0; i < std::min<std::size_t>(slots.size(), 4); ++i) {
      factors.push_back(
          layout_mutations(base_, slots[i], Breadth::kOneOfEachKind));
    }
    factors.push_back(variants_);
    factors.push_back(sample(
        result_layout_mutations(base_, Breadth::kOneOfEachKind), 4, rng_));
    cross_pairwise(factors, rng_);
    if (is_public_) {
      cross_pairwise(
          {sample(all_arguments(), effort_.choices, rng_), dtypes_,
           sample(
               base_.valid(joined(
                   {mixed_dtype_mutations(base_), placement_mutations(base_)})),
               effort_.choices, rng_),
           sample(base_.valid(broadcast_mutations(base_)), 4, rng_), variants_},
          rng_);
    }
  }

  // Arguments against each other, as a pool's kernel, stride and ceil_mode.
  void add_argument_pairs() {
    std::vector<Factor> factors;
    factors.reserve(arguments_.size() + 1);
    for (const Factor& factor : arguments_) {
      factors.push_back(sample(factor, effort_.choices, rng_));
    }
    factors.push_back(gradient_);
    cross_pairwise(factors, rng_);
  }

  const Base& base_;
  const Effort& effort_;
  Rng& rng_;
  // Whether the op checks its arguments. If not, a change that is invalid could
  // corrupt memory, and its sizes and arguments vary through its public op.
  bool is_public_;
  Factor dtypes_;
  Factor gradient_;
  Factor variants_;
  Factor every_argument_; // invalid values included
  std::vector<Factor> arguments_;
};

} // namespace

void add_crossings(
    const Base& base,
    std::size_t place,
    const Effort& effort,
    Rng& rng,
    std::vector<Call>& calls) {
  bool pointwise = base.target.traits.pointwise;
  Crossings crossings(base, effort, rng, calls);
  crossings.add_singles();
  if (place == 0 || (base.level == Level::kFull && place < effort.deep_bases)) {
    crossings.add_specials();
  }
  if (place < (pointwise ? effort.deep_bases / 2 : effort.deep_bases)) {
    crossings.add_sizes_and_pairs(
        place < effort.deep_bases / 2 ? kEverySize : 1025,
        effort.huge_sizes && place == 0);
  } else if (!pointwise) {
    crossings.add_key_sizes();
  }
  crossings.add_bare_sequences(calls);
}

} // namespace mpsgate::engine
