#pragma once

#include "suites/shared/metal_suite.h"

namespace mpsgate::suites::simd {

std::vector<MetalCase> shuffle_cases(Level level);
std::vector<MetalCase> reduction_cases(Level level);

inline bool on_macos_13(const Context& context) {
  return context.runner.os.starts_with("macOS 13");
}

// A skip where simd_shuffle_and_fill_down crashes the compiler.
std::optional<Outcome> skip_without_fill(const Context& context);

// Passes if the two CPU tensors are equal.
Outcome expect_equal(const at::Tensor& expected, const at::Tensor& actual);

} // namespace mpsgate::suites::simd
