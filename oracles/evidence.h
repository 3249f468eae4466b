#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "oracles/traits.h"
#include "reports/result.h"

namespace mpsgate {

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
};

} // namespace mpsgate
