#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/result.h"
#include "oracles/rules.h"

namespace mpsgate::oracles {

using Tensors = std::vector<at::Tensor>;

// An oracle's answer: nothing where it has no objection.
using Objection = std::optional<Outcome>;

// A request to make the same call again on the CPU.
struct Rerun {
  bool in_float64 = true;
  // Applied to each floating-point or complex input, in its own dtype.
  std::function<at::Tensor(const at::Tensor&)> change;
  bool change_scalars = false;
  // If set, the call's numbers are first rounded to this dtype.
  std::optional<at::ScalarType> round_scalars;
};

// One call, as the oracles of its values see it. All tensors are on the CPU.
struct Evidence {
  Traits traits;
  std::map<std::string, c10::IValue> arguments; // as they were before the call
  Tensors inputs; // the tensors among the arguments
  Tensors expected; // the CPU's results
  Tensors actual; // the device's, with the same sizes and dtypes
  std::size_t first_gradient = 0; // the results from here on are gradients
  // Gives nothing where the CPU refuses, or its results have other sizes.
  std::function<std::optional<Tensors>(const Rerun&)> rerun;

  // None where the op has no such argument.
  c10::IValue argument(const std::string& name) const {
    auto found = arguments.find(name);
    return found == arguments.end() ? c10::IValue() : found->second;
  }

  bool flag(const std::string& name) const {
    auto value = argument(name);
    return value.isBool() && value.toBool();
  }

  // Says in `finding` which result or gradient it is about.
  void locate(Finding& finding, std::size_t result) const {
    finding.result = result;
    if (result >= first_gradient) {
      finding.gradient = result - first_gradient;
    }
  }
};

// One thing that a call returned or wrote.
struct Result {
  at::Tensor value; // read back to the CPU; undefined for None
  std::vector<std::int64_t> strides; // as the device had them
  std::int64_t offset = 0;
  bool on_host = false;
  std::optional<std::size_t> shares; // the operand whose storage it uses
  // False for an out= tensor that the op resized, and so laid out as it liked.
  bool strides_promised = true;
};

// What one side did with a call.
struct Observation {
  std::vector<Result> results;
  std::size_t first_gradient = 0;
  // Each operand's whole buffer, read back after the call.
  Tensors buffers;
};

inline Tensors values_of(const Observation& observation) {
  Tensors values;
  for (const Result& result : observation.results) {
    values.push_back(result.value);
  }
  return values;
}

} // namespace mpsgate::oracles
