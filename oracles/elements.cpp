#include "oracles/elements.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

#include <cstring>

namespace mpsgate::oracles {

namespace {

Finding::Value value_of(const at::Tensor& element) {
  if (element.is_complex()) {
    return std::complex<double>(element.item().toComplexDouble());
  }
  if (element.is_floating_point()) {
    return element.item<double>();
  }
  return element.to(at::kLong).item<std::int64_t>();
}

} // namespace

bool same_bits(const at::Tensor& left, const at::Tensor& right) {
  if (left.numel() == 0) {
    return true;
  }
  // Equal dense strides put equal elements at equal places.
  if (left.is_non_overlapping_and_dense() &&
      left.strides() == right.strides()) {
    return std::memcmp(
               left.const_data_ptr(), right.const_data_ptr(), left.nbytes()) ==
        0;
  }
  return std::memcmp(
             left.contiguous().const_data_ptr(),
             right.contiguous().const_data_ptr(), left.nbytes()) == 0;
}

at::Tensor differs(const at::Tensor& left, const at::Tensor& right) {
  if (!is_inexact(left)) {
    return left.to(at::kLong) != right.to(at::kLong);
  }
  auto one = widen(left);
  auto other = widen(right);
  return (one != other) & ~(one.isnan() & other.isnan());
}

bool any_set(const at::Tensor& mask) {
  return mask.any().item<bool>();
}

bool is_inexact(const at::Tensor& tensor) {
  return tensor.is_floating_point() || tensor.is_complex();
}

at::Tensor widen(const at::Tensor& tensor) {
  return tensor.to(tensor.is_complex() ? at::kComplexDouble : at::kDouble);
}

double epsilon_of(at::ScalarType dtype) {
  switch (c10::toRealValueType(dtype)) {
    case at::kHalf:
      return 0x1p-10;
    case at::kBFloat16:
      return 0x1p-7;
    case at::kDouble:
      return 0x1p-52;
    default:
      return 0x1p-23;
  }
}

double tiny_of(at::ScalarType dtype) {
  return c10::toRealValueType(dtype) == at::kHalf ? 0x1p-14 : 0x1p-126;
}

double largest(const at::Tensor& tensor) {
  return tensor.numel() == 0
      ? 0
      : widen(tensor).abs().nan_to_num(0, 0).max().item<double>();
}

Finding worst_element(
    Symptom symptom,
    const at::Tensor& excess,
    const at::Tensor& expected,
    const at::Tensor& actual) {
  auto worst = excess.to(at::kDouble).argmax().item<std::int64_t>();
  std::vector<std::int64_t> index(expected.dim());
  for (auto dim = expected.dim() - 1, rest = worst; dim >= 0; --dim) {
    index[dim] = rest % expected.size(dim);
    rest /= expected.size(dim);
  }
  return {
      .symptom = symptom,
      .count = (excess > 0).sum().item<std::int64_t>(),
      .total = excess.numel(),
      .position = index,
      .expected = value_of(expected.flatten()[worst]),
      .actual = value_of(actual.flatten()[worst])};
}

std::string map_of(const at::Tensor& wrong) {
  auto width = wrong.dim() == 0 ? 1 : wrong.size(-1);
  auto rows = wrong.reshape({1, -1, width}).to(at::kFloat);
  auto cells = std::get<0>(at::adaptive_max_pool2d(
      rows,
      {std::min<std::int64_t>(rows.size(1), 16),
       std::min<std::int64_t>(width, 32)}));
  auto cell = cells.accessor<float, 3>()[0];
  std::string map;
  for (std::int64_t row = 0; row < cell.size(0); ++row) {
    map += row == 0 ? "" : "/";
    for (std::int64_t column = 0; column < cell.size(1); ++column) {
      map += cell[row][column] > 0 ? '#' : '.';
    }
  }
  return map;
}

Noise::Noise(std::uint64_t seed)
    : generator_(at::detail::createCPUGenerator(seed)) {}

at::Tensor Noise::like(const at::Tensor& tensor) {
  return at::empty(tensor.sizes(), at::kDouble).uniform_(-1, 1, generator_);
}

} // namespace mpsgate::oracles
