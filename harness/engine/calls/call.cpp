#include "harness/engine/calls/call.h"

#include <algorithm>

#include "harness/core/text.h"
#include "harness/engine/calls/dtypes.h"

namespace mpsgate::engine {
namespace {

template <typename Pointer, typename AnyCall>
std::vector<Pointer> collect_operands(AnyCall& call) {
  std::vector<Pointer> operands;
  operands.reserve(call.arguments.size());
  for (auto& argument : call.arguments) {
    if (auto* operand = std::get_if<Operand>(&argument.value)) {
      operands.push_back(operand);
    } else if (auto* list = std::get_if<OperandList>(&argument.value)) {
      for (auto& member : *list) {
        if (member) {
          operands.push_back(&*member);
        }
      }
    }
  }
  return operands;
}

} // namespace

std::vector<Operand*> operands_of(Call& call) {
  return collect_operands<Operand*>(call);
}

std::vector<const Operand*> operands_of(const Call& call) {
  return collect_operands<const Operand*>(call);
}

bool has_empty_operand(const Call& call) {
  return std::ranges::any_of(operands_of(call), &Operand::empty);
}

const Argument* find_argument(const Call& call, std::string_view name) {
  auto found = std::ranges::find(call.arguments, name, &Argument::name);
  return found == call.arguments.end() ? nullptr : &*found;
}

c10::IValue plain_argument(const Call& call, std::string_view name) {
  const Argument* argument = find_argument(call, name);
  const auto* value = argument != nullptr
      ? std::get_if<c10::IValue>(&argument->value)
      : nullptr;
  return value != nullptr ? *value : c10::IValue();
}

void set_argument(Call& call, Argument argument) {
  auto found =
      std::ranges::find(call.arguments, argument.name, &Argument::name);
  if (found == call.arguments.end()) {
    call.arguments.push_back(std::move(argument));
  } else {
    *found = std::move(argument);
  }
}

std::optional<at::ScalarType> main_dtype(const Call& call) {
  std::optional<at::ScalarType> first;
  for (const Operand* operand : operands_of(call)) {
    // A mask may come before the data, as in `where`.
    if (operand->place != Place::kNumber && (!first || first == at::kBool)) {
      first = operand->dtype;
    }
  }
  const auto* self = find_argument(call, "self");
  if (const auto* operand = self ? std::get_if<Operand>(&self->value) : nullptr;
      operand && operand->place != Place::kNumber) {
    return operand->dtype;
  }
  const auto* dtype = first ? nullptr : find_argument(call, "dtype");
  if (const auto* value =
          dtype ? std::get_if<c10::IValue>(&dtype->value) : nullptr;
      value && value->isInt()) {
    return value->toScalarType();
  }
  return first;
}

} // namespace mpsgate::engine
