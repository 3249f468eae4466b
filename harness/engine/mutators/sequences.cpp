#include "harness/engine/mutators/mutators.h"

#include "harness/core/text.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/check/reference.h"
#include "harness/engine/check/trial.h"
#include "harness/engine/mutators/mutation.h"

namespace mpsgate::engine {
namespace {

using Sizes = std::vector<std::int64_t>;

// Empty where the CPU refuses.
Sizes result_sizes(const Call& call, const Target& target) {
  if (cpu_mishandles(call, target.traits)) {
    return {};
  }
  Silence silence;
  try {
    auto results = reference_results(call, target);
    return results.empty() || !results[0].defined() ? Sizes()
                                                    : results[0].sizes().vec();
  } catch (const std::exception&) {
    return {};
  }
}

// The one dim in which they differ.
std::optional<std::size_t> only_change(const Sizes& from, const Sizes& to) {
  auto [left, right] = std::ranges::mismatch(from, to);
  if (from.size() != to.size() || left == from.end() ||
      !std::equal(left + 1, from.end(), right + 1)) {
    return std::nullopt;
  }
  return left - from.begin();
}

} // namespace

Factor after_the_same_call(const Factor& differences) {
  Factor factor;
  for (const Mutation& difference : differences) {
    factor.emplace_back([difference](Call& call) {
      auto earlier = std::make_shared<const Call>(call);
      difference(call);
      call.earlier = earlier;
    });
  }
  return factor;
}

Factor nudged_argument_pairs(const Base& base) {
  Factor factor;
  for (const auto& parameter : base.target.schema.arguments()) {
    auto kind = element_type(parameter).kind();
    if (takes_list(parameter) ||
        (kind != c10::TypeKind::FloatType &&
         kind != c10::TypeKind::NumberType) ||
        has_any_of(parameter.name(), {"step", "scales"})) {
      continue;
    }
    // Equal when cut to an integer, to a few digits, or to six decimals.
    for (auto [first, second] :
         {std::pair{2.125, 2.875},
          {0.125, 0.875},
          {0.7501, 0.7504},
          {1e-7, 4e-7}}) {
      factor.emplace_back([first, second, name = parameter.name()](Call& call) {
        set_argument(call, {name, c10::IValue(first)});
        auto earlier = std::make_shared<const Call>(call);
        set_argument(call, {name, c10::IValue(second)});
        call.earlier = earlier;
      });
    }
  }
  return factor;
}

Factor lazy_bit_pairs(const Base& base) {
  auto slots = layout_slots(base);
  if (slots.empty() || !is_inexact(slots[0].in(base.call)->dtype)) {
    return {};
  }
  auto pairs = after_the_same_call(
      {on(slots[0], [](Operand& operand) { operand.layout.neg = true; }),
       on(slots[0], [](Operand& operand) { operand.layout.conj = true; })});
  return {
      pairs[0],
      [conjugate = pairs[1], &traits = base.target.traits](Call& call) {
        to_dtype(at::kComplexFloat, traits)(call);
        conjugate(call);
      }};
}

Factor keeping_result_sizes(const Base& base, const Factor& differences) {
  Factor factor;
  const auto slots = slots_of(base.call);
  const Sizes wanted = result_sizes(base.call, base.target);
  if (slots.empty() || slots[0].in(base.call)->sizes.size() != wanted.size()) {
    return factor;
  }
  for (const Mutation& difference : differences) {
    auto dim =
        only_change(wanted, result_sizes(base.with(difference), base.target));
    for (std::int64_t step : {1, -1, 2, -2, 3, -3, 4, -4}) {
      if (!dim || slots[0].in(base.call)->sizes[*dim] + step < 1) {
        continue;
      }
      Mutation both = [=, slot = slots[0]](Call& call) {
        difference(call);
        slot.in(call)->sizes[*dim] += step;
      };
      if (result_sizes(base.with(both), base.target) == wanted) {
        factor.push_back(std::move(both));
        break;
      }
    }
  }
  return factor;
}

Factor pairs_of_equal_sizes(const Base& base, const Factor& differences) {
  constexpr std::int64_t kLongest = 16;
  Factor factor;
  if (base.target.traits.pointwise || slots_of(base.call).empty()) {
    return factor;
  }
  const Slot slot = slots_of(base.call)[0];
  // Windows slide along the dims after the batch and the channels.
  for (std::size_t dim = 2; dim < slot.in(base.call)->sizes.size(); ++dim) {
    auto resized = [&](std::int64_t size) {
      return on(slot, [=](Operand& input) { input.sizes[dim] = size; });
    };
    for (const Mutation& difference : differences) {
      auto results_at = [&](std::int64_t size) {
        Call call = base.with(resized(size));
        auto first = result_sizes(call, base.target);
        difference(call);
        return std::pair(first, result_sizes(call, base.target));
      };
      if (auto [first, second] = results_at(2 * kLongest);
          only_change(first, second) != dim) {
        continue;
      }
      for (std::int64_t size = 2; size <= kLongest; ++size) {
        // A single window would not show the step to the next.
        if (auto [first, second] = results_at(size);
            first == second && !first.empty() && first[dim] > 1) {
          factor.emplace_back(
              [resize = resized(size),
               pair = after_the_same_call({difference})[0]](Call& call) {
                resize(call);
                pair(call);
              });
          break;
        }
      }
    }
  }
  return factor;
}

Factor pairs_under_long_steps(const Base& base, const Factor& differences) {
  auto stride = plain_argument(base.call, "stride");
  if (!base.target.schema.argumentIndexWithName("stride")) {
    return {};
  }
  Mutation lengthen =
      [count = std::max<std::size_t>(ints_of(stride).size(), 1)](Call& call) {
        set_argument(call, {"stride", c10::IValue(Sizes(count, 3))});
      };
  const Base stepped{base.with(lengthen), base.target, base.seeds, base.level};
  Factor factor;
  for (const Mutation& pair : pairs_of_equal_sizes(stepped, differences)) {
    factor.emplace_back([lengthen, pair](Call& call) {
      lengthen(call);
      pair(call);
    });
  }
  return factor;
}

} // namespace mpsgate::engine
