#include "harness/engine/mutators/mutators.h"

#include <ATen/ATen.h>

#include "harness/engine/calls/dtypes.h"
#include "harness/engine/mutators/mutation.h"

namespace mpsgate::engine {
namespace {

using Edit = std::function<void(Operand&)>;

Edit pattern(Pattern pattern) {
  return [pattern](Operand& operand) {
    auto& values = operand.values;
    values = values.pattern == Pattern::kGiven
        ? Values{pattern}
        : Values{pattern, values.low, values.high};
  };
}

Edit range(double low, double high) {
  return [=](Operand& operand) { operand.values = {.low = low, .high = high}; };
}

// A spread that the dtype can still resolve, far from zero.
void large_mean(Operand& operand) {
  bool narrow = c10::elementSize(operand.dtype) <= 2;
  operand.values = {
      .low = narrow ? 100.0 : 1000.0, .high = narrow ? 108.0 : 1001.0};
}

std::vector<Edit> kinds_of_values(const Traits& traits) {
  // The rest would make matrices singular, where the answer hangs on rounding.
  if (traits.has(kSolver)) {
    auto scaled = [](double factor) {
      return [factor](Operand& operand) {
        operand.values.low *= factor;
        operand.values.high *= factor;
      };
    };
    return {scaled(0x1p-10), scaled(4)};
  }
  if (traits.random && !traits.has(kAttention)) {
    return {
        pattern(Pattern::kZeros), range(0, 0), range(1, 1), range(0, 1),
        range(1, 9)};
  }
  // Scores that are far apart make a softmax all jumps, and the CPU's two
  // kernels disagree on NaN.
  if (traits.has(kAttention)) {
    return {
        pattern(Pattern::kZeros),
        pattern(Pattern::kTies),
        range(-9, -1),
        range(1, 9),
        range(-1, 1),
        range(-0.001, 0.001)};
  }
  return {
      pattern(Pattern::kNan),
      pattern(Pattern::kInfinite),
      pattern(Pattern::kZeros),
      pattern(Pattern::kExtremes),
      pattern(Pattern::kWide),
      pattern(Pattern::kTies),
      pattern(Pattern::kHalves),
      range(-9, -1),
      range(1, 9),
      range(-120, 120),
      range(-0.001, 0.001),
      large_mean};
}

std::vector<Edit> kinds_of_indices(const Operand& operand) {
  const auto& values = operand.values;
  double top = values.pattern != Pattern::kGiven ? values.high
      : values.data.numel() > 0 ? values.data.max().item<double>()
                                : 0;
  return {range(0, 0), range(top, top), range(0, top), range(-top - 1, -1)};
}

at::Tensor specials(at::ScalarType dtype, bool longer) {
  std::vector<double> floats{0.0, -0.0, 1,        -1,        0.5, -2.5,
                             3,   -6,   INFINITY, -INFINITY, NAN};
  std::vector<std::int64_t> integers{1, -1, 2, -2, 3, -3, 7, -8, 28, 63, -112};
  // Lengths with no common factor meet in every pair.
  if (longer) {
    floats.push_back(100);
    integers.push_back(0);
  }
  return is_inexact(dtype) ? at::tensor(floats, at::kDouble).to(at::kFloat)
                           : at::tensor(integers, at::kLong);
}

Factor on_all_data(const Base& base, const std::vector<Edit>& edits) {
  Factor factor;
  auto slots = slots_with(Role::kData, base.call, base.target.traits);
  for (const Edit& edit : slots.empty() ? std::vector<Edit>() : edits) {
    factor.emplace_back([edit, slots](Call& call) {
      for (const Slot& slot : slots) {
        if (Operand* operand = slot.in(call);
            operand != nullptr && operand->place != Place::kNumber) {
          edit(*operand);
        }
      }
    });
  }
  return factor;
}

} // namespace

Factor value_mutations(const Base& base) {
  return on_all_data(base, kinds_of_values(base.target.traits));
}

Factor one_sign_mutations(const Base& base) {
  const Traits& traits = base.target.traits;
  return traits.has(kSolver) || traits.random
      ? Factor()
      : on_all_data(base, {range(-9, -1), range(1, 9)});
}

Factor mask_mutations(const Base& base) {
  Factor factor;
  for (const Slot& slot : slots_of(base.call, 2)) {
    if (role_of(base.call, slot, base.target.traits) != Role::kMask &&
        !slot.argument.ends_with("_mask")) {
      continue;
    }
    // A ramp leaves the first rows clear. A mask of scores can be bools too.
    for (auto [pattern, low, high] :
         {std::tuple{Pattern::kUniform, 0.0, 0.0},
          {Pattern::kUniform, 1.0, 1.0},
          {Pattern::kSorted, 0.0, 1.0}}) {
      factor.push_back(
          on(slot, [values = Values{pattern, low, high}](Operand& operand) {
            operand.dtype = at::kBool;
            operand.values = values;
          }));
    }
  }
  return factor;
}

Factor single_operand_value_mutations(const Base& base) {
  const Traits& traits = base.target.traits;
  Factor factor;
  for (const Slot& slot : slots_of(base.call, 2)) {
    std::vector<Edit> edits;
    auto role = role_of(base.call, slot, traits);
    if (role == Role::kData) {
      edits = kinds_of_values(traits);
      if (!traits.has(kSolver) && !traits.random) {
        edits.insert(
            edits.end(),
            {range(0, 0), range(1, 1), [](Operand& operand) {
               operand.values = {
                   .pattern = Pattern::kGiven,
                   .data = at::full(
                       {1}, is_inexact(operand.dtype) ? -INFINITY : -1.0)};
             }});
      }

    } else if (role == Role::kIndex) {
      edits = kinds_of_indices(*slot.in(base.call));
    }
    for (const Edit& edit : edits) {
      factor.push_back(on(slot, edit));
    }
  }
  return factor;
}

Factor special_grid_mutation(const Base& base) {
  const Traits& traits = base.target.traits;
  if (!traits.pointwise || traits.random) {
    return {};
  }
  return {[&traits](Call& call) {
    auto data = slots_with(Role::kData, call, traits);
    for (const Slot& slot : slots_of(call)) {
      auto& sizes = slot.in(call)->sizes;
      sizes = sizes.empty() ? sizes : std::vector<std::int64_t>{11, 12};
    }
    for (std::size_t i = 0; i < std::min<std::size_t>(data.size(), 2); ++i) {
      Operand& operand = *data[i].in(call);
      operand.values = {
          .pattern = Pattern::kGiven,
          .data = specials(operand.dtype, i == 0).to(operand.dtype)};
    }
  }};
}

} // namespace mpsgate::engine
