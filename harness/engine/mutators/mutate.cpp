#include "harness/engine/mutators/mutate.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include <map>

#include "harness/engine/mutators/mutation.h"
#include "harness/engine/mutators/mutators.h"

namespace mpsgate::engine {

namespace {

constexpr Effort kLight{2, 2, 0, 4, 0, 0};
constexpr Effort kQuick{3, 5, 2, 8, 10, 1025};
constexpr Effort kFull{40, 12, 4, 12, 30, 4097, true};

// An alias or a formula in other ops has no kernel of its own, and those ops
// have their own cases. The layers of a network choose their kernel by device.
bool is_only_a_formula(const Target& target) {
  auto handle =
      c10::Dispatcher::singleton().findSchema(target.schema.operator_name());

  return handle && !handle->hasKernelForDispatchKey(c10::DispatchKey::CPU) &&
      handle->hasKernelForDispatchKey(
          c10::DispatchKey::CompositeImplicitAutograd) &&
      !target.traits.has(kOwnKernels);
}

} // namespace

Effort effort_for(const Target& target, Level level) {
  if (is_only_a_formula(target)) {
    return level == Level::kFull ? kQuick : kLight;
  }
  Effort effort = level == Level::kFull ? kFull : kQuick;
  if (target.traits.has(kFastPaths)) {
    effort.bases += 3;
    effort.fast_paths = true;
  }
  return effort;
}

namespace {

// False if each of its given strides steps over all the smaller ones.
bool may_overlap_itself(const Operand& operand) {
  std::multimap<std::int64_t, std::int64_t> size_by_stride;
  for (std::size_t dim = 0; dim < operand.layout.strides.size(); ++dim) {
    size_by_stride.emplace(operand.layout.strides[dim], operand.sizes.at(dim));
  }
  std::int64_t span = 0;
  for (auto [stride, size] : size_by_stride) {
    if (stride == 0 || (size > 1 && stride <= span)) {
      return true;
    }
    span += stride * (size - 1);
  }
  return false;
}

// The in-place, clone and out= forms of some seeds of each dtype.
void add_forms(
    std::span<const Call> seeds,
    const Target& target,
    std::size_t count,
    Rng& rng,
    std::vector<Call>& calls) {
  std::map<std::optional<at::ScalarType>, std::vector<const Call*>> by_dtype;
  for (const Call& seed : seeds) {
    by_dtype[main_dtype(seed)].push_back(&seed);
  }
  for (auto& [dtype, chosen] : by_dtype) {
    rng.shuffle(chosen);
    chosen.resize(std::min(chosen.size(), count));
    for (const Call* seed : chosen) {
      for (const Mutation& form : form_mutations(target)) {
        Call call = *seed;
        form(call);
        bool overlaps =
            std::ranges::any_of(operands_of(call), [](const Operand* operand) {
              return operand->same_as || may_overlap_itself(*operand);
            });
        if (can_be_checked(call, target) &&
            !(overlaps && call.variant == Variant::kInPlace)) {
          calls.push_back(std::move(call));
        }
      }
    }
  }
}

// An op that trusts its arguments is hardly mutated, so its kernels are reached
// only by its seeds. Some of those, evenly spread, get guards.
void add_guarded(
    std::span<const Call> seeds,
    const Target& target,
    Level level,
    std::vector<Call>& calls) {
  constexpr std::size_t kMost = 64;
  for (std::size_t i = 0; i < seeds.size(); i += seeds.size() / kMost + 1) {
    const Base base{seeds[i], target, seeds, level};
    Combiner(base, calls).cross({guarded_operands_mutation(base)});
  }
}

// A device chooses its kernel by size, dtype and direction, so these few
// changes are also made before a large base is scaled down.
void add_at_own_size(const Base& base, std::vector<Call>& calls) {
  Combiner(base, calls)
      .cross({joined({dtype_mutations(base), gradient_mutation(base)})});
}

std::optional<Call>
raised_to(std::int64_t rank, const Call& base, const Target& target) {
  for (const Mutation& raise : {to_rank(rank), to_rank_at_end(rank)}) {
    Call raised = base;
    raise(raised);
    if (rank_of(base) < rank && rank_of(raised) == rank &&
        probe(raised, target)) {
      return raised;
    }
  }
  return std::nullopt;
}

// Two dims at least for the sizes, and four and five somewhere for
// channels-last and for kernels that fold their dims.
void add_ranks(std::vector<Call>& bases, const Target& target, bool odd_too) {
  bases[0] = raised_to(2, bases[0], target).value_or(bases[0]);
  for (std::int64_t rank : {3, 4, 5}) {
    if (auto raised = odd_too || rank == 4 ? raised_to(rank, bases[0], target)
                                           : std::nullopt) {
      bases.push_back(std::move(*raised));
    }
  }
}

// MPSGraph compiles a graph for each new shape, and keeps it only in that
// worker. The shapes stay in the order in which they first appear.
std::vector<Call> with_equal_shapes_together(std::vector<Call> calls) {
  std::map<std::vector<std::int64_t>, std::size_t> places;
  std::vector<std::vector<Call*>> groups;
  for (Call& call : calls) {
    std::vector<std::int64_t> shape;
    for (const Operand* operand : operands_of(call)) {
      shape.push_back(-1 - static_cast<std::int64_t>(operand->dtype));
      shape.insert(shape.end(), operand->sizes.begin(), operand->sizes.end());
    }
    auto place = places.emplace(std::move(shape), places.size()).first->second;
    groups.resize(places.size());
    groups[place].push_back(&call);
  }
  std::vector<Call> ordered;
  ordered.reserve(calls.size());
  for (const auto& group : groups) {
    for (Call* call : group) {
      ordered.push_back(std::move(*call));
    }
  }
  return ordered;
}

} // namespace

std::vector<Call>
mutate(std::span<const Call> seeds, const Target& target, const Plan& plan) {
  std::vector<Call> calls(seeds.begin(), seeds.end());
  if (plan.level == Level::kSmoke) {
    return calls;
  }
  const Effort effort = effort_for(target, plan.level);
  Rng rng(plan.seed, op_name(target.schema));
  add_forms(seeds, target, effort.seeds_in_every_form, rng, calls);
  if (!checks_its_arguments(target.traits)) {
    add_guarded(seeds, target, plan.level, calls);
  }
  // All pointwise calls are alike, apart from their rank.
  bool pointwise = target.traits.pointwise;
  auto bases = choose_bases(
      seeds, target,
      pointwise ? std::max<std::size_t>(effort.deep_bases, 1) : effort.bases);
  if (!bases.empty() && checks_its_arguments(target.traits)) {
    for (Call& call : bases) {
      Base base{call, target, seeds, plan.level};
      if (auto smaller = scaled_down(base)) {
        add_at_own_size(base, calls);
        call = std::move(*smaller);
      }
    }
    add_ranks(bases, target, !pointwise && effort.deep_bases > 0);
  }
  for (std::size_t i = 0; i < bases.size(); ++i) {
    add_crossings({bases[i], target, seeds, plan.level}, i, effort, rng, calls);
  }
  return with_equal_shapes_together(std::move(calls));
}

} // namespace mpsgate::engine
