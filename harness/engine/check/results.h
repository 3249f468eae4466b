#pragma once

#include "harness/engine/calls/target.h"
#include "oracles/evidence.h"

namespace mpsgate::engine {

// Everything on the stack as tensors: lists are spread out, a number becomes a
// 0-dim CPU tensor, and None an undefined one.
Tensors flatten(const Stack& stack);

// A CPU copy with its lazy bits resolved. Waits for the device.
at::Tensor to_host(const at::Tensor& tensor);

// Unwritten. It has the strides of a dense tensor, which keeps the transfer a
// plain copy of bytes, and is otherwise contiguous.
at::Tensor host_tensor_for(const at::Tensor& tensor);

// Which of `buffers` holds the tensor's storage.
std::optional<std::size_t> buffer_of(
    const at::Tensor& tensor,
    const Tensors& buffers);

} // namespace mpsgate::engine
