#include "harness/engine/cases/cases.h"

#include <set>

#include "harness/core/text.h"
#include "harness/engine/calls/case_id.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/check/check.h"
#include "harness/engine/mutators/axes.h"

namespace mpsgate::engine {

Case case_of(Call call, const Target& target) {
  auto dtype = main_dtype(call);
  Case made{
      to_id(call), target.traits.name,
      std::string(dtype ? long_name(*dtype) : "")};
  made.hazard = hazard_of(call);
  made.call = std::make_shared<const Call>(std::move(call));
  made.target = &target;
  made.run = [call = made.call, &target](const Context& context) {
    return check(*call, target, context);
  };
  return made;
}

namespace {

// A check holds about five copies of each tensor.
constexpr double kLargeBytes = 0x1p32 / 5;
constexpr std::int64_t kLongSide = 1 << 15;

bool is_large(const Call& call) {
  double bytes = 0;
  std::set<std::int64_t> long_sides;
  auto elements_in = [&](c10::IntArrayRef sizes) {
    double elements = 1;
    for (auto size : sizes) {
      elements *= static_cast<double>(size);
      if (size > kLongSide) {
        long_sides.insert(size);
      }
    }
    return elements;
  };
  for (const Operand* operand : operands_of(call)) {
    bytes += elements_in(operand->sizes) *
        static_cast<double>(c10::elementSize(operand->dtype));
  }
  for (const Argument& argument : call.arguments) {
    const auto* value = std::get_if<c10::IValue>(&argument.value);
    if (value != nullptr && names_a_size(argument.name)) {
      bytes += elements_in(ints_of(*value));
    }
  }
  // The result may span two sides that no one tensor has, as an outer product's
  // does. Sides that are nearly equal are one, give or take a border.
  return bytes > kLargeBytes ||
      (long_sides.size() > 1 &&
       *long_sides.rbegin() > *long_sides.begin() * 3 / 2);
}

bool may_hang(const Call& call) {
  // Padding and folded dims can bring a side of this length over the limit.
  if (op_has(call.op, kHangsOnLongSides) &&
      (call.variant == Variant::kGrad ||
       traits_of(op_base_name(call.op)).backward)) {
    return std::ranges::any_of(operands_of(call), [](const Operand* operand) {
      return std::ranges::any_of(
          operand->sizes, [](std::int64_t size) { return size > 65'000; });
    });
  }
  return op_has(call.op, kHangsOnNan) &&
      std::ranges::any_of(operands_of(call), [](const Operand* operand) {
           auto pattern = operand->values.pattern;
           return pattern == Pattern::kNan || pattern == Pattern::kInfinite ||
               pattern == Pattern::kExtremes;
         });
}

} // namespace

Hazard hazard_of(const Call& call) {
  if (is_large(call)) {
    return Hazard::kLarge;
  }
  if (may_hang(call) || (call.earlier && may_hang(*call.earlier))) {
    return Hazard::kHang;
  }
  return call.history == History::kThreads ? Hazard::kThreads : Hazard::kNone;
}

std::optional<Outcome> skip_for(
    Hazard hazard,
    const Context& context,
    const std::vector<Hazard>& allowed) {
  if (std::ranges::count(allowed, hazard) > 0) {
    return std::nullopt;
  }
  bool apple_gpu = context.device.is_mps() && !context.runner.simulated;
  if (hazard == Hazard::kLarge) {
    return Outcome::skip("needs over 4 GiB (--allow large)");
  }
  if (hazard == Hazard::kHang && (apple_gpu || context.device.is_cuda())) {
    return Outcome::skip("can hang a GPU (--allow hang)");
  }
  if (hazard == Hazard::kThreads && apple_gpu) {
    return Outcome::skip("MPS is not thread-safe (--allow threads)");
  }
  return std::nullopt;
}

} // namespace mpsgate::engine
