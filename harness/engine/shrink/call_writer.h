#pragma once

#include "harness/engine/check/history.h"
#include "harness/engine/shrink/source.h"

namespace mpsgate::engine::shrinking {

// Writes the statements that make a call on `device`, with the same operands as
// check() gives it, and names what they leave behind.
class CallWriter {
 public:
  // Runs the call on the CPU. Keeps a reference to it.
  CallWriter(const Call& call, std::uint64_t seed);

  void write(Code& code) const;

  // Nothing if the CPU refuses the call.
  const std::optional<Observation>& expected() const {
    return expected_;
  }
  const Trial& trial() const {
    return trial_;
  }
  const Timeline& timeline() const {
    return timeline_;
  }

  // Expressions for tensors, numbered as in an Observation.
  std::string result(std::size_t index, const Code& code) const;
  std::string buffer(std::size_t operand) const;
  // Of all operands but numbers, and those that repeat another operand.
  std::vector<std::string> buffers() const;

 private:
  void name_operands();
  void write_tensor(const std::string& name, const Prepared& made, Code& code)
      const;
  std::string argument(
      const c10::IValue& value,
      const c10::Argument& parameter,
      const Code& code) const;
  void write_call(Code& code) const;
  void write_operands(Code& code) const;
  void write_step(const Timeline::Step& step, Code& code) const;
  void write_backward(Code& code) const;
  std::optional<std::size_t> position_of(const at::Tensor& tensor) const;

  const Call& call_;
  Trial trial_;
  std::optional<Observation> expected_;
  Timeline timeline_;
  Launch launch_; // on the CPU; only its tensors' identities matter
  std::vector<std::string> names_; // of the trial's operands
};

} // namespace mpsgate::engine::shrinking
