#include "harness/engine/check/unchecked_indices.h"

#include <ATen/ATen.h>

#include "harness/engine/calls/dtypes.h"
#include "oracles/names.h"

namespace mpsgate::engine {
namespace {

bool may_be_negative(const Operand& index, std::optional<double> ignored) {
  const Values& values = index.values;
  if (values.pattern != Pattern::kGiven) {
    return values.low < 0;
  }
  auto data = values.data.to(at::kDouble);
  return (ignored ? (data < 0) & (data != *ignored) : data < 0)
      .any()
      .item<bool>();
}

bool is_unchecked(const Call& call, const Argument& argument) {
  if (!has_any_of(argument.name, {"index", "indices", "target"})) {
    return false;
  }
  // The CPU returns early where a tensor is empty, and never looks at an index.
  bool has_empty = has_empty_operand(call);
  const auto* index = std::get_if<Operand>(&argument.value);
  if (index == nullptr) {
    // A list is Python's indexing, which counts from the end on every device.
    return has_empty && std::holds_alternative<OperandList>(argument.value);
  }
  if (is_inexact(index->dtype) || index->empty()) {
    return false;
  }
  // A loss leaves out the targets that equal its ignore_index.
  std::optional<double> ignored;
  if (has_any_of(argument.name, {"target"})) {
    auto given = plain_argument(call, "ignore_index");
    ignored = given.isInt() ? static_cast<double>(given.toInt()) : -100;
  }
  // Some CPU kernels count from the end, or take int32, unasked.
  return has_empty || may_be_negative(*index, ignored) ||
      (index->dtype != at::kLong &&
       has_any_of(call.op, {"gather", "scatter", "take"}));
}

} // namespace

bool has_unchecked_index(const Call& call) {
  return std::ranges::any_of(call.arguments, [&](const Argument& argument) {
    return is_unchecked(call, argument);
  });
}

} // namespace mpsgate::engine
