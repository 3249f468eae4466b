#include "oracles/oracles.h"

namespace mpsgate::oracles {
namespace {

Outcome wrong(
    std::optional<std::size_t> result,
    Symptom symptom,
    Finding::Value expected = {},
    Finding::Value actual = {}) {
  return Outcome::found(
      "metadata",
      {.symptom = symptom,
       .result = result,
       .expected = std::move(expected),
       .actual = std::move(actual)});
}

// The stride of a dim of size 1 means nothing.
bool same_strides(const Result& expected, const Result& actual) {
  for (std::int64_t dim = 0; dim < expected.value.dim(); ++dim) {
    if (expected.value.size(dim) > 1 &&
        expected.strides[dim] != actual.strides[dim]) {
      return expected.value.numel() == 0;
    }
  }
  return true;
}

// A Python number, or an op's int or Scalar result, reaches here as a tensor.
bool may_be_a_number(const at::Tensor& value) {
  auto dtype = value.scalar_type();
  return value.numel() == 0 ||
      (value.dim() == 0 &&
       (dtype == at::kDouble || dtype == at::kComplexDouble ||
        dtype == at::kLong || dtype == at::kBool));
}

Objection judge_result(
    std::size_t index,
    const Result& expected,
    const Result& actual,
    bool strides) {
  if (expected.value.scalar_type() != actual.value.scalar_type()) {
    return wrong(
        index, Symptom::kDtype, c10::toString(expected.value.scalar_type()),
        c10::toString(actual.value.scalar_type()));
  }
  if (expected.value.sizes() != actual.value.sizes()) {
    return wrong(
        index, Symptom::kSizes, expected.value.sizes().vec(),
        actual.value.sizes().vec());
  }
  if (strides && !same_strides(expected, actual)) {
    return wrong(index, Symptom::kStrides, expected.strides, actual.strides);
  }
  if (expected.shares && actual.shares && expected.offset != actual.offset &&
      expected.value.numel() > 0) {
    return wrong(
        index, Symptom::kStorageOffset, expected.offset, actual.offset);
  }
  return std::nullopt;
}

} // namespace

Objection judge_metadata(
    const Observation& expected,
    const Observation& actual,
    const MetadataRules& rules) {
  if (expected.results.size() != actual.results.size()) {
    return wrong(
        {}, Symptom::kResultCount, std::ssize(expected.results),
        std::ssize(actual.results));
  }
  for (std::size_t i = 0; i < expected.results.size(); ++i) {
    const Result& wanted = expected.results[i];
    const Result& got = actual.results[i];
    if (!wanted.value.defined() ||
        (i > 0 && wanted.value.numel() == 0 && !got.value.defined())) {
      continue; // not asked for, so the device may leave anything there
    }
    if (!got.value.defined()) {
      return wrong(i, Symptom::kResultIsNone);
    }
    if (rules.on_host && got.on_host != *rules.on_host &&
        ((i == 0 && rules.first_is_a_tensor) || !may_be_a_number(got.value))) {
      return wrong(i, got.on_host ? Symptom::kOnHost : Symptom::kNotOnHost);
    }
    bool strides = (rules.strides && i < expected.first_gradient) ||
        (wanted.shares && got.shares && wanted.strides_promised);
    if (auto objection = judge_result(i, wanted, got, strides)) {
      return objection;
    }
  }
  return std::nullopt;
}

} // namespace mpsgate::oracles
