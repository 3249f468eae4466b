#include "harness/engine/calls/case_id.h"

#include <ATen/ATen.h>

#include "harness/engine/calls/dtypes.h"

namespace mpsgate::engine {
namespace {

// An offset matters for its alignment, not for its size.
constexpr std::int64_t kOffsetPeriod = 64;

bool has_recipe(const at::Tensor& tensor) {
  return tensor.layout() == at::kStrided && !tensor.is_nested() &&
      tensor.has_storage() && !tensor._is_zerotensor() && !tensor.is_meta() &&
      !short_name(tensor.scalar_type()).empty();
}

bool is_number(const c10::IValue& value) {
  return value.isInt() || value.isDouble() || value.isBool() ||
      value.isComplexDouble();
}

class Describer {
 public:
  // False where the value has no recipe.
  bool describe(const c10::IValue& value, Argument& argument) {
    if (value.isTensor()) {
      if (value.toTensor().defined()) {
        argument.value = operand(value.toTensor());
      }
    } else if (value.isTensorList() || value.isOptionalTensorList()) {
      OperandList list;
      for (const auto& member : value.toListRef()) {
        bool defined = member.isTensor() && member.toTensor().defined();
        list.push_back(
            defined ? std::optional(operand(member.toTensor())) : std::nullopt);
      }
      argument.value = std::move(list);
    } else if (value.isDevice()) {
      argument.value = c10::Device(c10::kMeta);
    } else if (value.isList()) {
      argument.value = value.deepcopy();
      return std::ranges::all_of(value.toListRef(), is_number);
    } else if (value.isInt() && names_a_dtype(argument.name)) {
      argument.value = value;
      return !short_name(value.toScalarType()).empty();
    } else if (!value.isGenerator()) {
      argument.value = value;
      return value.isNone() || value.isString() || is_number(value);
    }
    return complete_;
  }

 private:
  Operand operand(const at::Tensor& tensor) {
    if (!has_recipe(tensor)) {
      complete_ = false;
      return {};
    }
    Operand operand{tensor.scalar_type(), tensor.sizes().vec()};
    auto same = std::ranges::find(seen_, tensor.unsafeGetTensorImpl());
    if (same != seen_.end()) {
      operand.same_as = same - seen_.begin();
    }
    seen_.push_back(tensor.unsafeGetTensorImpl());
    if (tensor.strides() !=
        c10::IntArrayRef(geometry_of({}, tensor.sizes()).strides)) {
      operand.layout = {Arrangement::kStrided, 0, tensor.strides().vec()};
    }
    operand.layout.offset = tensor.storage_offset() % kOffsetPeriod;
    operand.layout.conj = tensor.is_conj();
    operand.layout.neg = tensor.is_neg();
    operand.requires_grad = tensor.requires_grad();
    if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) {
      operand.place = Place::kNumber;
    }
    operand.values.pattern = Pattern::kGiven;
    operand.values.data =
        tensor.detach().cpu().resolve_conj().resolve_neg().contiguous().view(
            -1);
    return operand;
  }

  std::vector<const c10::TensorImpl*> seen_;
  bool complete_ = true;
};

bool is_default(const c10::Argument& parameter, const Argument& argument) {
  const auto* value = std::get_if<c10::IValue>(&argument.value);
  if (value == nullptr) {
    return false;
  }
  if (!parameter.default_value()) {
    return value->isNone() &&
        parameter.type()->kind() == c10::TypeKind::OptionalType;
  }
  const auto& fallback = *parameter.default_value();
  return value->tagKind() == fallback.tagKind() && *value == fallback;
}

} // namespace

std::optional<Call> describe(
    const c10::FunctionSchema& schema,
    c10::ArrayRef<c10::IValue> arguments) {
  Call call{op_name(schema)};
  Describer describer;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto& parameter = schema.arguments().at(i);
    Argument argument{parameter.name()};
    if (!describer.describe(arguments[i], argument)) {
      return std::nullopt;
    }
    if (!is_default(parameter, argument)) {
      call.arguments.push_back(std::move(argument));
    }
  }
  return call;
}

} // namespace mpsgate::engine
