#pragma once

#include <ATen/core/function_schema.h>
#include <ATen/core/stack.h>

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "harness/engine/op_rules.h"

namespace mpsgate::engine {

using Stack = torch::jit::Stack;

// The thing that a Call calls: a dispatcher op, or any function with a schema.
struct Target {
  c10::FunctionSchema schema;
  // Each replaces the arguments on the stack with the results.
  std::function<void(Stack&)> on_device;
  std::function<void(Stack&)> reference; // gets CPU tensors, float64 ones too
  Traits traits;
  const Target* in_place = nullptr;
  const Target* out = nullptr;
};

// For a Call's `op`. Throws std::invalid_argument if the dispatcher lacks it.
const Target& target_of(std::string_view op);

// The aten overloads, by base name, without those that torchgen generates.
const std::map<std::string, std::vector<std::string>>& aten_overloads();

// A schema's name as a Call's `op`.
std::string op_name(const c10::FunctionSchema& schema);

// "Tensor?[]" is a list of Tensor, and "int?" an int.
const c10::Type& element_type(const c10::Argument& argument);

bool takes_list(const c10::Argument& argument);

} // namespace mpsgate::engine
