#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "oracles/evidence.h"

namespace mpsgate::engine {

// Carries many small tensors to a device in one transfer, and many back in
// another. Both transfers block, and all else is a plain copy on the device, so
// nothing here trusts non_blocking. Call the members in the order given.
class Staging {
 public:
  explicit Staging(c10::Device device) : device_(device) {}

  // `image` is contiguous, and must live until `send`.
  void add_upload(const at::Tensor& image);
  void add_download(const at::Tensor& like);
  void send();

  // A new tensor on the device with the values of an image that was added.
  at::Tensor upload(const at::Tensor& image);
  // As `to_host`, but the values may arrive only with `receive`.
  at::Tensor download(const at::Tensor& tensor);
  void receive();

 private:
  // One block of the device's memory, seen as any dtype.
  struct Block {
    at::Tensor bytes;
    std::map<at::ScalarType, at::Tensor> as_dtype;

    at::Tensor part_like(const at::Tensor& contiguous, std::int64_t start);
  };
  struct Slot {
    at::Tensor host;
    std::int64_t start;
  };

  c10::Device device_;
  Block up_;
  Block down_;
  std::unordered_map<const c10::TensorImpl*, Slot> uploads_;
  std::vector<Slot> downloads_;
  std::int64_t up_size_ = 0;
  std::int64_t down_size_ = 0;
  std::int64_t down_used_ = 0;
};

// Whether these CPU tensors come back from a Staging as they went in.
bool survive_staging(const Tensors& tensors, c10::Device device);

} // namespace mpsgate::engine
