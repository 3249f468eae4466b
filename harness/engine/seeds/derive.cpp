#include "harness/engine/seeds/seeds.h"

#include "harness/engine/mutators/mutation.h"

namespace mpsgate::engine {
namespace {

// What a parameter takes, as far as deriving a seed goes.
enum class Kind : std::uint8_t { kTensor, kNumber, kInt, kInts, kBool, kOther };

Kind kind_of(const c10::Argument& parameter) {
  bool list = takes_list(parameter);
  switch (element_type(parameter).kind()) {
    case c10::TypeKind::TensorType:
      return list ? Kind::kOther : Kind::kTensor;
    case c10::TypeKind::NumberType:
    case c10::TypeKind::FloatType:
      return list ? Kind::kOther : Kind::kNumber;
    case c10::TypeKind::IntType:
    case c10::TypeKind::SymIntType:
      return list ? Kind::kInts : Kind::kInt;
    case c10::TypeKind::BoolType:
      return list ? Kind::kOther : Kind::kBool;
    default:
      return Kind::kOther;
  }
}

std::optional<Argument> invent(
    const c10::Argument& parameter,
    const Operand& like) {
  const auto& name = parameter.name();
  switch (kind_of(parameter)) {
    case Kind::kTensor:
      return Argument{name, like};
    case Kind::kNumber:
      return Argument{
          name, c10::IValue(name == "p" ? c10::IValue(0.5) : c10::IValue(2))};
    case Kind::kInt:
      return Argument{name, c10::IValue(1)};
    case Kind::kInts:
      return Argument{name, c10::IValue(std::vector<std::int64_t>{1})};
    case Kind::kBool:
      return Argument{name, c10::IValue(false)};
    case Kind::kOther:
      break;
  }
  return std::nullopt;
}

// Takes from `sibling` each argument of the same name and type.
std::optional<Call>
adapt(const Target& target, const Call* sibling, const Operand& like) {
  Call call{op_name(target.schema)};
  for (const auto& parameter : target.schema.arguments()) {
    const Argument* given = sibling != nullptr
        ? find_argument(*sibling, parameter.name())
        : nullptr;
    const auto* schema =
        given != nullptr ? &target_of(sibling->op).schema : nullptr;
    bool required = !parameter.default_value() &&
        parameter.type()->kind() != c10::TypeKind::OptionalType;
    if (schema != nullptr &&
        *schema->arguments()[*schema->argumentIndexWithName(parameter.name())]
                .type() == *parameter.type()) {
      call.arguments.push_back(*given);
    } else if (
        auto made = invent(parameter, like);
        made && (required || given != nullptr)) {
      call.arguments.push_back(std::move(*made));
    } else if (required) {
      return std::nullopt;
    }
  }
  return probe(call, target) ? std::optional(call) : std::nullopt;
}

} // namespace

std::optional<Call> derive_seed(
    const Target& target,
    std::span<const Call> siblings) {
  for (const Call& sibling : siblings) {
    auto operands = operands_of(sibling);
    Operand like{
        operands.empty() ? at::kFloat : operands[0]->dtype,
        {},
        {},
        {.low = 1, .high = 4}};
    // A tensor in a number's place has the first operand's sizes, or none.
    for (const auto& sizes :
         {operands.empty() ? like.sizes : operands[0]->sizes, like.sizes}) {
      like.sizes = sizes;
      if (auto call = adapt(target, &sibling, like)) {
        return call;
      }
    }
  }
  for (auto dtype : {at::kFloat, at::kLong, at::kBool, at::kComplexFloat}) {
    if (auto call = adapt(target, nullptr, {dtype, {4, 6}})) {
      return call;
    }
  }
  return std::nullopt;
}

} // namespace mpsgate::engine
