#include "harness/engine/check/staging.h"

#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>

#include <cstring>

#include "harness/engine/check/trial.h"
#include "oracles/elements.h"

namespace mpsgate::engine {
namespace {

// Every slot starts at a multiple of the widest element.
std::int64_t slot_size(const at::Tensor& tensor) {
  constexpr std::int64_t kWidest = 16;
  return (tensor.numel() * tensor.element_size() + kWidest - 1) / kWidest *
      kWidest;
}

at::Tensor new_bytes(std::int64_t count, c10::Device device) {
  return at::empty({count}, at::TensorOptions(device).dtype(at::kByte));
}

char* bytes_of(const at::Tensor& host) {
  return static_cast<char*>(host.data_ptr());
}

} // namespace

at::Tensor Staging::Block::part_like(
    const at::Tensor& contiguous,
    std::int64_t start) {
  at::Tensor& typed = as_dtype[contiguous.scalar_type()];
  if (!typed.defined()) {
    typed = bytes.view(contiguous.scalar_type());
  }
  return typed.as_strided(
      contiguous.sizes(), contiguous.strides(),
      start / contiguous.element_size());
}

void Staging::add_upload(const at::Tensor& image) {
  if (image.defined() &&
      uploads_.try_emplace(image.unsafeGetTensorImpl(), Slot{image, up_size_})
          .second) {
    up_size_ += slot_size(image);
  }
}

void Staging::add_download(const at::Tensor& like) {
  down_size_ += like.defined() ? slot_size(like) : 0;
}

void Staging::send() {
  at::AutoDispatchBelowADInplaceOrView plumbing;
  auto packed = new_bytes(up_size_, c10::kCPU);
  for (const auto& [key, slot] : uploads_) {
    std::copy_n(
        bytes_of(slot.host), slot.host.nbytes(), bytes_of(packed) + slot.start);
  }
  up_.bytes = new_bytes(up_size_, device_).copy_(packed);
  down_.bytes = new_bytes(down_size_, device_);
}

at::Tensor Staging::upload(const at::Tensor& image) {
  at::AutoDispatchBelowADInplaceOrView plumbing;
  auto copy = at::empty(image.sizes(), image.options().device(device_));
  if (image.numel() > 0) {
    copy.copy_(
        up_.part_like(copy, uploads_.at(image.unsafeGetTensorImpl()).start));
  }
  return copy;
}

at::Tensor Staging::download(const at::Tensor& tensor) {
  // A wrong result can be larger than the room that was made for it.
  if (tensor.is_cpu() || tensor.layout() != at::kStrided || tensor.is_conj() ||
      tensor.is_neg() || tensor._is_zerotensor() ||
      down_used_ + slot_size(tensor) > down_size_) {
    return to_host(tensor);
  }
  at::AutoDispatchBelowADInplaceOrView plumbing;
  at::Tensor host = host_tensor_for(tensor);
  if (tensor.numel() == 0) {
    return host;
  }
  auto flat = tensor.is_non_overlapping_and_dense() && !tensor.is_contiguous()
      ? tensor.as_strided({tensor.numel()}, {1})
      : tensor.contiguous();
  down_.part_like(flat, down_used_).copy_(flat);
  downloads_.push_back({host, down_used_});
  down_used_ += slot_size(tensor);
  return host;
}

void Staging::receive() {
  at::AutoDispatchBelowADInplaceOrView plumbing;
  auto packed = to_host(down_.bytes);
  for (const auto& [host, start] : downloads_) {
    std::copy_n(bytes_of(packed) + start, host.nbytes(), bytes_of(host));
  }
}

bool survive_staging(const Tensors& tensors, c10::Device device) {
  try {
    Staging staging(device);
    Tensors sent;
    for (const auto& tensor : tensors) {
      if (tensor.defined()) {
        staging.add_upload(sent.emplace_back(tensor.contiguous()));
        staging.add_download(tensor);
      }
    }
    staging.send();
    Tensors returned;
    for (const auto& image : sent) {
      returned.push_back(staging.download(staging.upload(image)));
    }
    staging.receive();
    return std::ranges::equal(sent, returned, same_bits);
  } catch (const std::exception&) {
    return false;
  }
}

} // namespace mpsgate::engine
