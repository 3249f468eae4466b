#include "harness/engine/check/trial.h"

#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>

namespace mpsgate::engine {
namespace {

void add_flat(const c10::IValue& value, Tensors& tensors) {
  if (value.isTensor()) {
    tensors.push_back(value.toTensor());
  } else if (value.isList() || value.isTuple()) {
    for (const auto& member : value.isList()
             ? value.toListRef()
             : value.toTupleRef().elements().asArrayRef()) {
      add_flat(member, tensors);
    }
  } else if (value.isScalar()) {
    auto number = value.toScalar();
    tensors.push_back(at::scalar_tensor(number, number.type()));
  } else {
    tensors.emplace_back();
  }
}

} // namespace

Tensors flatten(const Stack& stack) {
  Tensors tensors;
  tensors.reserve(stack.size());
  for (const auto& value : stack) {
    add_flat(value, tensors);
  }
  return tensors;
}

at::Tensor to_host(const at::Tensor& tensor) {
  if (tensor.is_cpu() && !tensor.is_conj() && !tensor.is_neg() &&
      !tensor.requires_grad() && tensor.layout() == at::kStrided &&
      !tensor._is_zerotensor()) {
    return tensor;
  }
  at::AutoDispatchBelowADInplaceOrView plumbing;
  if (tensor.layout() != at::kStrided) {
    return tensor.cpu().to_dense();
  }
  // On the host, so that a transfer's bugs with lazy bits stay its own cases'.
  if (!tensor.is_cpu() && (tensor.is_conj() || tensor.is_neg())) {
    at::Tensor raw = tensor.alias();
    raw._set_conj(false);
    raw._set_neg(false);
    at::Tensor lazy = to_host(raw);
    lazy._set_conj(tensor.is_conj());
    lazy._set_neg(tensor.is_neg());
    return to_host(lazy);
  }
  return host_tensor_for(tensor).copy_(tensor);
}

at::Tensor host_tensor_for(const at::Tensor& tensor) {
  return tensor.is_non_overlapping_and_dense()
      ? at::detail::empty_strided_cpu(
            tensor.sizes(), tensor.strides(), tensor.scalar_type())
      : at::detail::empty_cpu(tensor.sizes(), tensor.scalar_type());
}

std::optional<std::size_t> buffer_of(
    const at::Tensor& tensor,
    const Tensors& buffers) {
  for (std::size_t i = 0; tensor.has_storage() && i < buffers.size(); ++i) {
    if (buffers[i].defined() && tensor.is_alias_of(buffers[i])) {
      return i;
    }
  }
  return std::nullopt;
}

} // namespace mpsgate::engine
