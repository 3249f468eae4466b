#include <ATen/ATen.h>
#include <fmt/format.h>

#include "harness/engine/calls/dtypes.h"
#include "harness/engine/check/operands.h"
#include "harness/engine/mutators/mutation.h"
#include "harness/engine/mutators/mutators.h"
#include "harness/engine/shrink/moves.h"
#include "oracles/elements.h"

namespace mpsgate::engine::shrinking {
namespace {

// Primes, so that no power of two is a multiple of them.
constexpr std::int64_t kSimplePeriod = 7;
constexpr std::int64_t kSamplePeriod = 61;
constexpr std::int64_t kMostSingled = 32;
constexpr std::int64_t kMostDrawn = 1 << 16;

Values given(at::Tensor data) {
  return {.pattern = Pattern::kGiven, .data = std::move(data)};
}

// 1 to 7 over and over, starting further on in each later operand.
Values simple_values(at::ScalarType dtype, std::size_t position) {
  auto ramp = (at::arange(kSimplePeriod) + static_cast<int>(position))
                  .remainder(kSimplePeriod) +
      1;
  if (dtype == at::kBool) {
    return given(ramp.remainder(3) == 1);
  }
  return given(
      at::isComplexType(dtype) ? ramp * c10::complex<double>(1, 1)
                               : ramp.to(dtype));
}

bool is_simple(const Operand& operand, std::size_t position) {
  const auto& data = operand.values.data;
  auto simple = simple_values(operand.dtype, position).data;
  return operand.values.pattern == Pattern::kGiven &&
      data.scalar_type() == simple.scalar_type() && at::equal(data, simple);
}

void set_dtype(Operand& operand, at::ScalarType dtype, std::size_t position) {
  if (is_simple(operand, position)) {
    operand.values = simple_values(dtype, position);
  }
  operand.dtype = dtype;
}

std::size_t position_of(const Slot& slot, const Call& call) {
  auto operands = operands_of(call);
  return std::ranges::find(operands, slot.in(call)) - operands.begin();
}

// Flat, and undefined for a large or empty operand.
at::Tensor drawn_values(const Slot& slot, const Subject& subject) {
  const Operand& operand = *slot.in(subject.call);
  auto count = c10::multiply_integers(operand.sizes);
  if (count == 0 || count > kMostDrawn) {
    return {};
  }
  auto seed = operand_seed(subject.seed, position_of(slot, subject.call));
  return generate(operand.values, operand.dtype, operand.sizes, seed).flatten();
}

// What sets these values apart from the simple ones.
std::string_view peculiarity(const Values& values, const at::Tensor& drawn) {
  if (!drawn.defined()) {
    return values.pattern == Pattern::kNan     ? "a NaN"
        : values.pattern == Pattern::kInfinite ? "an infinity"
                                               : "";
  }
  auto wide = widen(drawn);
  auto real = at::real(wide);
  constexpr double kLarge = 16;
  for (const auto& [mask, words] :
       {std::pair{wide.isnan(), "a NaN"},
        {wide.isinf(), "an infinity"},
        {wide.abs() >= kLarge, "a large value"},
        {((wide == 0) & real.signbit()).all(), "-0.0"},
        {(wide == 0).all(), "zero"},
        {(real < 0).all(), "a negative value"}}) {
    if (any_set(mask)) {
      return words;
    }
  }
  return "";
}

// A solver needs its matrices as they are.
std::vector<Slot> data_slots(const Subject& subject) {
  auto slots = own_slots(subject.call);
  std::erase_if(slots, [&](const Slot& slot) {
    auto role = role_of(subject.call, slot, subject.target.traits);
    return subject.target.traits.has(kSolver) ||
        subject.target.traits.internal ||
        (role != Role::kData && role != Role::kMask);
  });
  return slots;
}

Mutation set_values(const Slot& slot, const Values& values) {
  return on(slot, [values](Operand& operand) { operand.values = values; });
}

Mutation all_of(std::vector<Mutation> edits) {
  return [edits = std::move(edits)](Call& call) {
    for (const Mutation& edit : edits) {
      edit(call);
    }
  };
}

} // namespace

Mutation retype(at::ScalarType dtype, const Traits& traits) {
  return [dtype, &traits](Call& call) {
    const Call before = call;
    to_dtype(dtype, traits)(call);
    auto operands = operands_of(call);
    auto old = operands_of(before);
    for (std::size_t i = 0; i < operands.size(); ++i) {
      set_dtype(
          *operands[i], std::exchange(operands[i]->dtype, old[i]->dtype), i);
    }
  };
}

Moves dtype_moves(const Subject& subject) {
  const Call& now = subject.call;
  auto main = main_dtype(now);
  if (!main) {
    return {};
  }
  Moves moves;
  for (const Slot& slot : own_slots(now)) {
    const Operand& operand = *slot.in(now);
    auto role = role_of(now, slot, subject.target.traits);
    if (operand.place != Place::kNumber &&
        (role == Role::kData || role == Role::kIndex)) {
      auto usual = role == Role::kIndex ? at::kLong : *main;
      moves.push_back(
          {on(slot,
              [usual, position = position_of(slot, now)](Operand& old) {
                set_dtype(old, usual, position);
              }),
           fmt::format(
               "{} is {}", name_of(slot, now), long_name(operand.dtype))});
    }
  }
  moves.push_back({retype(at::kFloat, subject.target.traits)});
  return moves;
}

Moves value_moves(const Subject& subject) {
  const Call& now = subject.call;
  Moves moves;
  std::vector<Mutation> edits;
  for (const Slot& slot : data_slots(subject)) {
    const Operand& operand = *slot.in(now);
    auto position = position_of(slot, now);
    if (is_simple(operand, position)) {
      continue;
    }
    auto held = peculiarity(operand.values, drawn_values(slot, subject));
    edits.push_back(set_values(slot, simple_values(operand.dtype, position)));
    moves.push_back(
        {edits.back(),
         held.empty() ? ""
                      : fmt::format("{} holds {}", name_of(slot, now), held)});
  }
  moves.insert(moves.begin(), {all_of(std::move(edits))});
  for (const Slot& slot : own_slots(now)) {
    const Traits& traits = subject.target.traits;
    if (role_of(now, slot, traits) == Role::kIndex && !traits.internal) {
      auto drawn = drawn_values(slot, subject);
      bool negative = drawn.defined() && any_set(at::real(widen(drawn)) < 0);
      moves.push_back(
          {set_values(slot, given(at::zeros({1}, at::kLong))),
           negative ? name_of(slot, now) + " holds a negative index" : ""});
    }
  }
  return moves;
}

Moves sample_moves(const Subject& subject) {
  std::vector<std::pair<Slot, at::Tensor>> drawn;
  std::int64_t longest = 0;
  for (const Slot& slot : data_slots(subject)) {
    const Operand& operand = *slot.in(subject.call);
    bool settled = is_simple(operand, position_of(slot, subject.call)) ||
        (operand.values.pattern == Pattern::kGiven &&
         operand.values.data.numel() == 1);
    if (auto values = settled ? at::Tensor() : drawn_values(slot, subject);
        values.defined()) {
      longest = std::max(longest, values.numel());
      drawn.emplace_back(slot, values);
    }
  }
  Moves moves;
  auto keep = [&](std::int64_t from, std::int64_t count) {
    std::vector<Mutation> edits;
    for (const auto& [slot, values] : drawn) {
      auto start = from % values.numel();
      edits.push_back(
          set_values(slot, given(values.slice(0, start, start + count))));
    }
    moves.push_back({all_of(std::move(edits))});
  };
  // One value throughout lets the sizes shrink without losing it.
  for (std::int64_t i = 0; i < std::min(longest, kMostSingled); ++i) {
    keep(i, 1);
  }
  // A script can spell out a short cycle, and not a long random tensor.
  if (longest > kSamplePeriod) {
    keep(0, kSamplePeriod);
  }
  return moves;
}

} // namespace mpsgate::engine::shrinking
