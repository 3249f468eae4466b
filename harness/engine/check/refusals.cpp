#include "harness/engine/check/lacks.h"

#include <ATen/ATen.h>

#include "harness/core/text.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/check/errors.h"
#include "oracles/elements.h"

namespace mpsgate::engine {
namespace {

// Whether one of the call's numbers lies outside the range of its dtype.
bool has_number_out_of_range(const Call& call) {
  auto asked_for = plain_argument(call, "dtype");
  auto dtype = asked_for.isInt() ? asked_for.toScalarType()
                                 : main_dtype(call).value_or(at::kFloat);
  auto fits = [&](double number) {
    auto held = widen(at::scalar_tensor(number, at::kDouble).to(dtype));
    return !std::isfinite(number) ||
        (held - number).abs().item<double>() < 1 + std::abs(number) / 64;
  };
  return std::ranges::any_of(call.arguments, [&](const Argument& argument) {
    auto value = plain_argument(call, argument.name);
    const auto* operand = std::get_if<Operand>(&argument.value);
    if (operand != nullptr && operand->sizes.empty()) {
      return operand->dtype != dtype;
    }
    return (value.isInt() || value.isDouble()) &&
        !fits(value.toScalar().toDouble());
  });
}

// torch's docs forbid both at once, though one of the CPU's kernels takes them.
bool has_two_masks(const Call& call) {
  const Argument* mask = find_argument(call, "attn_mask");
  return mask != nullptr && std::holds_alternative<Operand>(mask->value) &&
      plain_argument(call, "is_causal") == c10::IValue(true);
}

// CUDA's fused attention loads several elements at once.
bool may_be_read_misaligned(const Call& call) {
  auto shifts_rows = [](const Layout& layout) {
    using enum Arrangement;
    auto laid = layout.arrangement;
    return layout.offset != 0 || laid == kSliced || laid == kStepped ||
        laid == kWindow || laid == kChannelSlice || laid == kStrided;
  };
  return op_has(call.op, kReadsAligned) &&
      (shifts_rows(call.result_layout) ||
       std::ranges::any_of(operands_of(call), [&](const Operand* operand) {
         return shifts_rows(operand->layout);
       }));
}

bool may_be_negative(const Operand& index, std::optional<double> ignored) {
  const Values& values = index.values;
  if (values.pattern != Pattern::kGiven) {
    return values.low < 0;
  }
  auto data = values.data.to(at::kDouble);
  return (ignored ? (data < 0) & (data != *ignored) : data < 0)
      .any()
      .item<bool>();
}

bool is_unchecked(const Call& call, const Argument& argument) {
  if (!has_any_of(argument.name, {"index", "indices", "target"})) {
    return false;
  }
  // The CPU returns early where a tensor is empty, and never looks at an index.
  bool has_empty = has_empty_operand(call);
  const auto* index = std::get_if<Operand>(&argument.value);
  if (index == nullptr) {
    // A list is Python's indexing, which counts from the end on every device.
    return has_empty && std::holds_alternative<OperandList>(argument.value);
  }
  if (is_inexact(index->dtype) || index->empty()) {
    return false;
  }
  // A loss leaves out the targets that equal its ignore_index.
  std::optional<double> ignored;
  if (has_any_of(argument.name, {"target"})) {
    auto given = plain_argument(call, "ignore_index");
    ignored = given.isInt() ? static_cast<double>(given.toInt()) : -100;
  }
  // Some CPU kernels count from the end, or take int32, unasked.
  return has_empty || may_be_negative(*index, ignored) ||
      (index->dtype != at::kLong && op_has(call.op, kNeedsLongIndex));
}

// Whether the call has an index that the CPU accepts and that a device which
// trusts its indices may follow out of bounds.
bool has_unchecked_index(const Call& call) {
  return std::ranges::any_of(call.arguments, [&](const Argument& argument) {
    return is_unchecked(call, argument);
  });
}

} // namespace

bool has_host_operand(const Call& call) {
  return std::ranges::any_of(operands_of(call), [](const Operand* operand) {
    return operand->place == Place::kHost;
  });
}

bool mixes_devices(const Call& call) {
  if (!has_host_operand(call) || op_has(call.op, kCrossesDevices)) {
    return false;
  }
  bool indexes = op_has(call.op, kTakesHostIndices);
  return std::ranges::any_of(call.arguments, [&](const Argument& argument) {
    if (argument.name == "tensor_indices_or_sections" ||
        (indexes && argument.name == "indices")) {
      return false;
    }
    auto is_whole = [](const Operand& operand) {
      return operand.place == Place::kHost && !operand.sizes.empty();
    };
    const auto* one = std::get_if<Operand>(&argument.value);
    const auto* list = std::get_if<OperandList>(&argument.value);
    return (one != nullptr && is_whole(*one)) ||
        (list != nullptr && std::ranges::any_of(*list, [&](const auto& member) {
             return member && is_whole(*member);
           }));
  });
}

Objection withheld(const Call& call, const Context& context) {
  if (context.send_invalid_calls) {
    return std::nullopt;
  }
  if (has_unchecked_index(call) || mixes_devices(call)) {
    return not_sent();
  }
  if (context.device.is_cuda() && may_be_read_misaligned(call)) {
    return Outcome::skip("a misaligned read would break CUDA's context");
  }
  return call.earlier ? withheld(*call.earlier, context) : std::nullopt;
}

Outcome not_sent() {
  return Outcome::skip("invalid calls are not sent to this device");
}

Objection may_be_refused(
    const std::exception& error,
    const Call& call,
    const Traits& traits) {
  if (is_a_malfunction(error) || lacks_the_op(error)) {
    return std::nullopt;
  }
  if (has_two_masks(call) || mixes_devices(call)) {
    return Outcome::pass();
  }
  auto message = message_of(error);
  // Each op decides for itself whether a CPU scalar may stand beside it.
  if (has_host_operand(call) &&
      has_any_of(
          message,
          {"same device", "same GPU", "to be on", "not been allocated",
           "a CPU tensor", "device type", "CPU Scalar"})) {
    return Outcome::skip("the device takes no CPU operand here");
  }
  // A derivative's formula may fill a tensor with the number too, and the CPU
  // checks its range in every fill but that of a single element.
  bool fills_one = call.variant == Variant::kGrad &&
      std::ranges::any_of(operands_of(call), [](const Operand* operand) {
                     return c10::multiply_integers(operand->sizes) == 1;
                   });
  if ((traits.has(kStoresNumber) || fills_one) &&
      has_any_of(message, {"without overflow"}) &&
      has_number_out_of_range(call)) {
    auto skip = Outcome::skip("a number does not fit the dtype");
    skip.finding = device_raised(error).finding;
    return skip;
  }
  if (traits.internal && has_any_of(message, {"expected scalar type"}) &&
      main_dtype(call) != at::kFloat) {
    return Outcome::skip("the device's workspace has another dtype");
  }
  return std::nullopt;
}

} // namespace mpsgate::engine
