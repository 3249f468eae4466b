#pragma once

#include <list>

#include "harness/engine/calls/target.h"
#include "harness/engine/check/operands.h"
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

class Staging;

// One launch of a call, before anything is read back.
struct Launch {
  Tensors buffers;
  Tensors operands;
  Tensors results;
  std::size_t first_gradient = 0;
  Staging* staging = nullptr; // if set, the way to the device and back
};

// A call with its inputs drawn, which can be run any number of times on either
// side. It keeps references to the call and the target.
class Trial {
 public:
  Trial(const Call& call, const Target& target, std::uint64_t seed);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  // Must come first: the CPU's run shows what the out= tensors and incoming
  // gradients look like, and which operands the op writes.
  Observation run_reference();

  // The steps of a run on the device. `launch` does not wait for the device.
  Launch place(c10::Device device, Staging* staging = nullptr) const;
  void launch(Launch& launch, c10::Device device) const;
  Observation read_back(const Launch& launch) const;

  Observation run(c10::Device device) const;

  // For the oracles of values. It calls back into this Trial.
  Evidence evidence(const Observation& expected, const Observation& actual)
      const;

  const Call& call() const {
    return call_;
  }
  // The op that is called: the target, or its in-place or out= variant.
  const Target& called() const {
    return called_;
  }
  const std::vector<bool>& written() const {
    return written_;
  }
  Tensors images() const;
  const std::vector<Prepared>& operands() const {
    return operands_;
  }
  const std::vector<Prepared>& incoming() const {
    return incoming_;
  }

 private:
  Launch place(
      const std::vector<Prepared>& operands,
      c10::Device device,
      Staging* staging = nullptr) const;
  void forward(Launch& launch, Stack stack, bool is_reference) const;
  void backward(
      Launch& launch,
      const std::vector<Prepared>& incoming,
      c10::Device device) const;
  void add_written(Launch& launch) const;
  void prepare_destinations();
  void prepare_incoming_gradients(const Launch& launch);
  std::optional<Tensors> rerun(const Rerun& how, const Tensors& like) const;

  const Call& call_;
  const Target& target_;
  const Target& called_;
  std::uint64_t seed_;
  std::vector<Prepared> operands_; // the call's, then any out= tensors
  std::size_t input_count_ = 0;
  std::vector<Prepared> incoming_; // one gradient per differentiable result
  std::list<Operand> recipes_; // of the out= tensors and incoming gradients
  std::vector<bool> written_;
};

// The results of the call's functional form on the CPU. Throws what it throws.
Tensors reference_results(const Call& call, const Target& target);

} // namespace mpsgate::engine
