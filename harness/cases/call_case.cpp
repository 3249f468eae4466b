#include "harness/cases/call_case.h"

#include <set>

#include "harness/calls/case_id.h"
#include "harness/calls/dtypes.h"
#include "harness/check/check.h"
#include "harness/mutators/axes.h"

namespace mpsgate {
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

} // namespace

Case case_of(Call call, const Target& target) {
  auto dtype = main_dtype(call);
  Case made{
      to_id(call), target.traits.name,
      std::string(dtype ? long_name(*dtype) : "")};
  made.hazard = is_large(call) ? Hazard::kLarge : Hazard::kNone;
  made.call = std::make_shared<const Call>(std::move(call));
  made.target = &target;
  made.run = [call = made.call, &target](const Context& context) {
    return check(*call, target, context);
  };
  return made;
}

} // namespace mpsgate
