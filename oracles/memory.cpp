#include "oracles/oracles.h"

#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>

#include <cstring>

#include "oracles/elements.h"

namespace mpsgate::oracles {
namespace {

at::Tensor changed_bits(const at::Tensor& before, const at::Tensor& after) {
  auto bytes = [](const at::Tensor& tensor) {
    return tensor.contiguous().view(-1).view(at::kByte).view(
        {-1, tensor.element_size()});
  };
  return (bytes(before) != bytes(after)).any(1);
}

} // namespace

at::Tensor poisoned(std::int64_t count, at::ScalarType dtype, bool finite) {
  at::Tensor buffer = at::detail::empty_cpu({count}, dtype);
  auto* bytes = static_cast<unsigned char*>(buffer.data_ptr());
  std::fill_n(
      bytes, buffer.nbytes(),
      is_inexact(buffer) ? (finite ? 0x3c : 0xff) : 0x5b);
  // A bool holds only 0 or 1. Two in three are set, so that no stride of a
  // power of two sees one value alone.
  for (std::int64_t i = 0; dtype == at::kBool && i < count; ++i) {
    bytes[i] = i % 3 != 2 ? 1 : 0;
  }
  return buffer;
}

Objection judge_memory(
    const Tensors& before,
    const std::vector<bool>& written,
    const Observation& expected,
    const Observation& actual) {
  for (std::size_t i = 0; i < actual.buffers.size(); ++i) {
    const at::Tensor& after = actual.buffers[i];
    if (!after.defined() || same_bits(before[i], after) ||
        (written[i] && same_bits(expected.buffers[i], after))) {
      continue;
    }
    // An atomic add on half rewrites its neighbour, which may change a NaN's
    // bits.
    auto stray = changed_bits(before[i], after) &
        ~(widen(before[i]).isnan() & widen(after).isnan()).flatten();
    if (written[i] &&
        std::ranges::none_of(expected.results, [&](const Result& result) {
          return result.shares == i;
        })) {
      continue; // a workspace
    }
    if (written[i]) {
      // Some of torch's own formulas use the memory after `out` as scratch.
      if (const at::Tensor& cpu = expected.buffers[i]; cpu.defined()) {
        stray &= ~changed_bits(before[i], cpu);
      }
      for (const Result& result : expected.results) {
        if (result.shares != i || result.value.numel() == 0) {
          continue;
        }
        if (!result.strides_promised) {
          stray.zero_();
          break;
        }
        stray.as_strided(result.value.sizes(), result.strides, result.offset)
            .fill_(false);
      }
    }
    if (any_set(stray)) {
      auto finding = worst_element(
          written[i] ? Symptom::kStrayWrite : Symptom::kInputChanged, stray,
          before[i].flatten(), after.flatten());
      finding.operand = i;
      return Outcome::found(
          written[i] ? "stray write" : "input changed", finding);
    }
  }
  return std::nullopt;
}

bool left_unwritten(const at::Tensor& actual, const at::Tensor& wrong) {
  auto poison = poisoned(actual.numel(), actual.scalar_type());
  return actual.scalar_type() != at::kBool &&
      !any_set(changed_bits(poison, actual) & wrong.flatten());
}

} // namespace mpsgate::oracles
