#include "harness/engine/mutators/mutation.h"

#include <torch/version.h>

#include <cmath>

#include "harness/core/text.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/mutators/axes.h"

namespace mpsgate::engine {
namespace {

// A call, with short ways to ask about it. Each test below is that of the rule
// beside it in kLimits, whose reason says what the CPU does wrong.
struct Asked {
  const Call& call;
  const Traits& traits;

  c10::IValue plain(std::string_view name) const {
    return plain_argument(call, name);
  }
  bool flag(std::string_view name) const {
    return plain(name) == c10::IValue(true);
  }
  const Operand* operand(const char* name) const {
    return Slot{name}.in(call);
  }
  const Operand& first() const {
    return *operands_of(call).at(0);
  }
  bool any(bool (*holds)(const Operand&)) const {
    return std::ranges::any_of(
        operands_of(call), [&](const Operand* one) { return holds(*one); });
  }
  bool grad() const {
    return call.variant == Variant::kGrad;
  }
  bool out() const {
    return call.variant == Variant::kOut ||
        call.variant == Variant::kOutResized;
  }
};

bool is_huge(const Operand& operand) {
  return operand.values.pattern == Pattern::kExtremes ||
      operand.values.pattern == Pattern::kWide;
}

bool reorders_leading_dims_of_out(const Asked& it) {
  using enum Arrangement;
  const Layout& layout = it.call.result_layout;
  auto laid = layout.arrangement;
  return it.out() && rank_of(it.call) > 2 &&
      (laid == kReversed || laid == kChannelsLast || laid == kChannelSlice ||
       (laid == kTransposed && layout.dim + 2 < rank_of(it.call)));
}

// A workspace is taken to be float32, and laid out like a plain input.
bool has_odd_workspace(const Asked& it) {
  return it.out() && it.traits.returns_workspace && !it.traits.has(kSolver) &&
      it.any([](const Operand& one) {
        return at::isReducedFloatingType(one.dtype) ||
            one.layout.arrangement != Arrangement::kContiguous;
      });
}

bool is_long_transform(const Asked& it) {
  constexpr std::int64_t kLongestSafe = 512;
  auto sides = ints_of(it.plain("s"));
  std::ranges::copy(it.first().sizes, std::back_inserter(sides));
  return at::hasMKL() && rank_of(it.call) > 2 &&
      std::ranges::max(sides) > kLongestSafe;
}

// With no bags at all, and in the backward pass after the last offset.
bool has_indices_in_no_bag(const Asked& it) {
  const Operand* offsets = it.operand("offsets");
  bool closed = it.flag("include_last_offset");
  return offsets != nullptr &&
      (c10::multiply_integers(offsets->sizes) <= (closed ? 1 : 0) ||
       (closed && it.grad()));
}

bool dilates_past_the_input(const Asked& it) {
  const auto& sizes = it.first().sizes;
  auto steps = ints_of(it.plain("dilation"));
  auto sides = std::span(sizes).last(
      std::min<std::size_t>(sizes.size(), it.traits.window_dims));
  return (it.grad() || it.traits.has(kReturnsIndices)) && !steps.empty() &&
      std::ranges::any_of(sides, [&](std::int64_t side) {
           return side < std::ranges::max(steps);
         });
}

bool is_large_half_image(const Asked& it) {
  const Operand* image = it.operand("input");
  if (image == nullptr || image->sizes.size() < 4) {
    return false;
  }
  auto sides = c10::IntArrayRef(image->sizes).slice(2);
  return c10::elementSize(image->dtype) == 2 &&
      (sides.size() == 2 ? sides[0] * sides[1] > 256
                         : std::ranges::max(sides) > 64);
}

bool has_nonfinite_grid(const Asked& it) {
  const Operand* grid = it.operand("grid");
  return grid != nullptr && it.grad() &&
      (is_huge(*grid) || grid->values.pattern == Pattern::kNan ||
       grid->values.pattern == Pattern::kInfinite);
}

bool has_unpaired_keys(const Asked& it) {
  const Operand* key = it.operand("key");
  const Operand* value = it.operand("value");
  return key != nullptr && value != nullptr && key->sizes.size() > 1 &&
      value->sizes.size() > 1 && key->sizes.end()[-2] != value->sizes.end()[-2];
}

// Each scaled side's factor and its sizes before and after, the last side
// first.
std::vector<std::tuple<double, std::int64_t, std::int64_t>> scaled_sides(
    const Asked& it) {
  std::vector<std::tuple<double, std::int64_t, std::int64_t>> sides;
  auto given = it.plain("scale_factors");
  auto factors =
      given.isList() ? given.toListRef().vec() : std::vector<c10::IValue>();
  for (auto size = it.first().sizes.rbegin();
       !factors.empty() && size != it.first().sizes.rend(); ++size) {
    double factor = factors.back().toScalar().toDouble();
    factors.pop_back();
    sides.emplace_back(factor, *size, static_cast<double>(*size) * factor);
  }
  return sides;
}

bool scales_to_the_same_size(const Asked& it) {
  return std::ranges::any_of(scaled_sides(it), [](const auto& side) {
    auto [factor, before, after] = side;
    return factor != 1 && before == after;
  });
}

bool narrows_to_one_column(const Asked& it) {
  auto size = ints_of(it.plain("output_size"));
  auto sides = scaled_sides(it);
  return it.plain("output_size").isList()
      ? size.size() == 2 && size[1] == 1
      : !sides.empty() && std::get<2>(sides[0]) < 2;
}

bool has_inexact_steps(const Asked& it) {
  return std::ranges::any_of(
      std::array{"start", "step"}, [&](const char* name) {
        return it.plain(name).isDouble() &&
            std::fmod(it.plain(name).toDouble(), 0x1p-10) != 0;
      });
}

bool cuts_step_to_zero(const Asked& it) {
  return it.plain("step").isDouble() &&
      std::abs(it.plain("step").toDouble()) < 1 &&
      !is_inexact(main_dtype(it.call).value_or(at::kFloat));
}

bool has_shorter_expanded_index(const Asked& it) {
  const Operand* index = it.operand("index");
  return index != nullptr &&
      index->layout.arrangement == Arrangement::kExpanded &&
      !std::ranges::equal(
             index->sizes | std::views::drop(1),
             it.first().sizes | std::views::drop(1));
}

bool has_odd_statistics(const Asked& it) {
  return std::ranges::any_of(it.call.arguments, [](const Argument& argument) {
    const auto* one = std::get_if<Operand>(&argument.value);
    bool running = argument.name.starts_with("running_");
    return one != nullptr &&
        (running || is_one_of(argument.name, {"weight", "bias"})) &&
        (one->sizes.size() != 1 || (running && !is_inexact(one->dtype)));
  });
}

struct Limit {
  Rule rule;
  bool (*applies)(const Asked&);
};

// clang-format off
constexpr std::array kLimits = std::to_array<Limit>({
  {kSolver, reorders_leading_dims_of_out},
  {kWritesTriangles, reorders_leading_dims_of_out},
  {kOverrunsInMkl, is_long_transform},
  {kIndicesInNoBag, has_indices_in_no_bag},
  {kWindowSkipsInput, dilates_past_the_input},
  {kLargeHalfImage, is_large_half_image},
  {kNonfiniteGrid, has_nonfinite_grid},
  {kUncheckedKeys, has_unpaired_keys},
  {kIgnoresFactor, scales_to_the_same_size},
  {kOneColumn, narrows_to_one_column},
  {kInexactSteps, has_inexact_steps},
  {kStepCutToZero, cuts_step_to_zero},
  {kExpandedIndex, has_shorter_expanded_index},
  {kUncheckedStatistics, has_odd_statistics},
  {kRunsOnCpu, [](const Asked& it) { return it.out() && it.call.op == it.traits.name; }},
  {kKeepsEmptyOut, [](const Asked& it) { return it.call.variant == Variant::kOutResized; }},
  {kFoldsBatchDims, [](const Asked& it) {
     return it.out() && rank_of(it.call) > 3 &&
         it.call.result_layout.arrangement != Arrangement::kContiguous; }},
  {kLowestOverMinusOne, [](const Asked& it) { return it.any([](const Operand& one) {
     return one.values.pattern == Pattern::kExtremes &&
         (one.dtype == at::kInt || one.dtype == at::kLong); }); }},
  {kScalesMask, [](const Asked& it) { return it.plain("scale") == c10::IValue(0.0); }},
  {kDividesByHeads, [](const Asked& it) { return it.any([](const Operand& one) {
     return one.sizes.size() > 2 && one.sizes.end()[-3] == 0; }); }},
  {kLongSeries, [](const Asked& it) { return it.any(is_huge); }},
  {kUnsignedDegree, [](const Asked& it) { return it.any([](const Operand& one) {
     return c10::isBarebonesUnsignedType(one.dtype); }); }},
  {kOverrunsInBytes, [](const Asked& it) { return main_dtype(it.call) == at::kByte; }},
  {kOverrunsInBfloat, [](const Asked& it) { return it.any([](const Operand& one) {
     return one.dtype == at::kBFloat16; }); }},
  {kSortsExpanded, [](const Asked& it) { return it.any([](const Operand& one) {
     return one.layout.arrangement == Arrangement::kExpanded; }); }},
  {kUncheckedRank, [](const Asked& it) {
     return TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR == 6 &&
         rank_of(it.call) > std::ssize(ints_of(it.plain("padding"))) / 2 + 2; }},
  {kEmptyGradient, [](const Asked& it) { return it.grad() && has_empty_operand(it.call); }},
  {kEmptyInput, [](const Asked& it) { return has_empty_operand(it.call); }},
  {kScalesByWrongCount, [](const Asked& it) { return it.grad() && it.flag("scale_grad_by_freq"); }},
  {kUnwrittenPivots, [](const Asked& it) { return !it.plain("rcond").isNone(); }},
  {kSortsNanRows, [](const Asked& it) { return it.first().values.pattern == Pattern::kNan; }},
  {kCrossedBounds, [](const Asked& it) {
     return it.plain("eps").isDouble() && it.plain("eps").toDouble() > 0.5; }},
  {kUnequalTarget, [](const Asked& it) {
     return it.grad() && it.first().sizes != it.operand("target")->sizes; }},
  {kTopNoneOfScalar, [](const Asked& it) {
     return rank_of(it.call) == 0 && it.plain("k") == c10::IValue(0); }},
  {kOnePerChannel, [](const Asked& it) {
     c10::IntArrayRef sizes = it.first().sizes;
     return sizes.size() >= 2 && c10::multiply_integers(sizes.slice(2)) == 1; }},
});
// clang-format on

} // namespace

bool checks_its_arguments(const Traits& traits) {
  return !traits.internal && !traits.has(kReadsLayout) &&
      !traits.has(kTrustsArguments);
}

bool cpu_mishandles(const Call& call, const Traits& traits) {
  const Asked it{call, traits};
  return has_odd_workspace(it) ||
      std::ranges::any_of(kLimits, [&](const Limit& limit) {
           return traits.has(limit.rule) && limit.applies(it);
         });
}

double slowness_of(const Traits& traits) {
  if (traits.has(kExponential)) {
    return 4096;
  }
  if (traits.has(kSlowPerElement)) {
    return 32;
  }
  if (traits.random && !traits.has(kAttention)) {
    return 3;
  }
  return traits.has(kSolver) || traits.has(kSlowKernel) ? 4 : 1;
}

double slowness_along(
    const Traits& traits,
    std::string_view argument,
    std::size_t dim) {
  if (argument == "groups") {
    return 256;
  }
  bool counts_images = (argument == "input" || argument == "self") && dim == 0;
  return counts_images && traits.has(kSlowPerImage) ? 32 : 1;
}

} // namespace mpsgate::engine
