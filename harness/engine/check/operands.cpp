#include "harness/engine/check/operands.h"

#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>
#include <fmt/format.h>

#include <cstring>
#include <stdexcept>

#include "oracles/oracles.h"

namespace mpsgate::engine {
namespace {

bool is_plain(const Layout& layout) {
  return layout.arrangement == Arrangement::kContiguous && layout.offset == 0;
}

// Copies element by element, since torch refuses to write to a view whose
// elements overlap.
void lay_out(
    const at::Tensor& values,
    const Geometry& geometry,
    const at::Tensor& image) {
  const auto* from = static_cast<const char*>(values.const_data_ptr());
  auto width = values.element_size();
  auto sizes = values.sizes();
  std::int64_t columns = sizes.empty() ? 1 : sizes.back();
  std::int64_t step = sizes.empty() ? 1 : geometry.strides.back();
  for (std::int64_t row = 0; row * columns < values.numel(); ++row) {
    std::int64_t start = geometry.offset;
    for (std::int64_t dim = std::ssize(sizes) - 2, rest = row; dim >= 0;
         rest /= sizes[dim--]) {
      start += rest % sizes[dim] * geometry.strides[dim];
    }
    auto* to = static_cast<char*>(image.data_ptr()) + start * width;
    std::int64_t run = step == 1 ? columns : 1;
    for (std::int64_t column = 0; column < columns;
         column += run, from += run * width) {
      std::memcpy(to + column * step * width, from, run * width);
    }
  }
}

at::Tensor poisoned_buffer(
    const Geometry& geometry,
    at::ScalarType dtype,
    bool finite = false) {
  auto buffer = poisoned(geometry.buffer_size, dtype, finite);
  if (!geometry.buffer_shape.empty()) {
    buffer.unsafeGetTensorImpl()->set_sizes_contiguous(geometry.buffer_shape);
  }
  return buffer;
}

[[noreturn]] void refuse(
    const c10::FunctionSchema& schema,
    std::string_view name,
    std::string_view why) {
  throw std::invalid_argument(
      fmt::format("argument '{}' of {} {}", name, op_name(schema), why));
}

template <typename T>
c10::IValue typed_list(c10::ArrayRef<c10::IValue> numbers) {
  c10::List<T> list;
  for (const auto& number : numbers) {
    list.push_back(number.toScalar().to<T>());
  }
  return list;
}

// An id does not say whether `[]` holds ints, or whether 2 is a float.
c10::IValue fit_to(
    const c10::Argument& parameter,
    const c10::IValue& value,
    c10::Device device) {
  auto kind = element_type(parameter).kind();
  if (value.isDevice()) {
    return value.toDevice().is_meta() ? c10::IValue(device) : value;
  }
  if (value.isInt() && kind == c10::TypeKind::FloatType) {
    return static_cast<double>(value.toInt());
  }
  if (!value.isList()) {
    return value;
  }
  switch (kind) {
    case c10::TypeKind::FloatType:
      return typed_list<double>(value.toListRef());
    case c10::TypeKind::BoolType:
      return typed_list<bool>(value.toListRef());
    case c10::TypeKind::IntType:
    case c10::TypeKind::SymIntType:
      return value.isIntList() ? value
                               : typed_list<std::int64_t>(value.toListRef());
    case c10::TypeKind::TensorType:
      return c10::List<at::Tensor>();
    default:
      return value;
  }
}

c10::IValue tensor_list(
    const c10::Argument& parameter,
    const OperandList& members,
    const at::Tensor* tensors) {
  if (parameter.type()->isSubtypeOf(*c10::ListType::ofOptionalTensors()) ||
      std::ranges::any_of(
          members, [](const auto& member) { return !member; })) {
    c10::List<std::optional<at::Tensor>> list;
    for (const auto& member : members) {
      list.push_back(member ? std::optional(*tensors++) : std::nullopt);
    }
    return list;
  }
  return c10::List<at::Tensor>(c10::ArrayRef(tensors, members.size()));
}

} // namespace

Prepared prepare(const Operand& recipe, std::uint64_t seed, bool updated) {
  if (recipe.same_as) {
    return {&recipe};
  }
  at::AutoDispatchBelowADInplaceOrView plumbing;
  auto values = generate(recipe.values, recipe.dtype, recipe.sizes, seed);
  // The lazy bits will undo these, so the op sees the values that were drawn.
  if (recipe.layout.conj || recipe.layout.neg) {
    auto wide = recipe.dtype == at::kComplexHalf ? values.to(at::kComplexFloat)
                                                 : values;
    wide = recipe.layout.conj ? wide.conj_physical() : wide;
    // Part by part, since the CPU's complex negation makes +0 of either zero.
    if (recipe.layout.neg) {
      wide = wide.is_complex()
          ? at::view_as_complex(at::view_as_real(wide).neg())
          : wide.neg();
    }
    values = wide.to(recipe.dtype);
  }
  if (is_plain(recipe.layout)) {
    return {&recipe, values};
  }
  auto geometry = geometry_of(recipe.layout, recipe.sizes);
  auto image = poisoned_buffer(geometry, recipe.dtype, updated);
  lay_out(values, geometry, image);
  return {&recipe, image, geometry, updated};
}

Prepared prepare_destination(const Operand& recipe) {
  auto geometry = geometry_of(recipe.layout, recipe.sizes);
  auto image = poisoned_buffer(geometry, recipe.dtype);
  if (is_plain(recipe.layout)) {
    image.unsafeGetTensorImpl()->set_sizes_contiguous(recipe.sizes);
    return {&recipe, image};
  }
  return {&recipe, image, geometry};
}

at::Tensor upload(const Prepared& operand, c10::Device device) {
  const auto& image = operand.image;
  if (device.is_cpu() || operand.recipe->place != Place::kDevice) {
    at::Tensor copy = at::detail::empty_cpu(image.sizes(), image.scalar_type());
    std::copy_n(
        static_cast<const char*>(image.const_data_ptr()), image.nbytes(),
        static_cast<char*>(copy.data_ptr()));
    return copy;
  }
  at::AutoDispatchBelowADInplaceOrView plumbing;
  return at::empty(image.sizes(), image.options().device(device)).copy_(image);
}

at::Tensor view_into(const at::Tensor& buffer, const Prepared& operand) {
  const Operand& recipe = *operand.recipe;
  // MPS kernels ask is_view(), which is true only if this key saw the view.
  c10::impl::ExcludeDispatchKeyGuard plumbing(
      recipe.layout.untracked
          ? c10::autograd_dispatch_keyset_with_ADInplaceOrView
          : c10::autograd_dispatch_keyset);
  auto tensor = operand.view
      ? buffer.as_strided(
            recipe.sizes, operand.view->strides, operand.view->offset)
      : buffer;
  tensor = recipe.layout.conj && tensor.is_complex() ? tensor._conj() : tensor;
  tensor = recipe.layout.neg ? tensor._neg_view() : tensor;
  if (recipe.place == Place::kNumber && tensor.dim() == 0) {
    tensor.unsafeGetTensorImpl()->set_wrapped_number(true);
  }
  return tensor;
}

Stack build_stack(
    const Call& call,
    const c10::FunctionSchema& schema,
    const Tensors& tensors,
    c10::Device device) {
  const auto& parameters = schema.arguments();
  Stack stack(parameters.size());
  c10::SmallVector<bool, 16> given(parameters.size(), false);
  const at::Tensor* next = tensors.data();
  bool has_out = !parameters.empty() && parameters.back().is_out();
  for (const Argument& argument : call.arguments) {
    auto index = schema.argumentIndexWithName(argument.name);
    if (!index && !has_out) {
      refuse(schema, argument.name, "does not exist");
    }
    if (!index) {
      continue; // a factory's tensor options, which `out` stands for
    }
    given[*index] = true;
    if (std::holds_alternative<Operand>(argument.value)) {
      stack[*index] = *next++;
    } else if (const auto* list = std::get_if<OperandList>(&argument.value)) {
      stack[*index] = tensor_list(parameters[*index], *list, next);
      next += std::ranges::count_if(
          *list, [](const auto& item) { return item.has_value(); });
    } else {
      stack[*index] = fit_to(
          parameters[*index], std::get<c10::IValue>(argument.value), device);
    }
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const auto& parameter = parameters[i];
    if (given[i]) {
      continue;
    }
    if (parameter.is_out() && next != tensors.data() + tensors.size()) {
      stack[i] = *next++;
    } else if (tensors.empty() && parameter.name() == "device") {
      stack[i] = device;
    } else if (parameter.default_value()) {
      stack[i] = *parameter.default_value();
    } else if (parameter.type()->kind() != c10::TypeKind::OptionalType) {
      refuse(schema, parameter.name(), "is missing");
    }
  }
  return stack;
}

} // namespace mpsgate::engine
