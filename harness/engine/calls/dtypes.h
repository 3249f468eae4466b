#pragma once

#include <c10/core/ScalarType.h>

#include <array>
#include <optional>
#include <string_view>

namespace mpsgate::engine {

// The dtypes that MPS computes in.
inline constexpr std::array kMpsDtypes{
    at::kFloat, at::kHalf, at::kBFloat16, at::kLong, at::kInt,
    at::kShort, at::kChar, at::kByte,     at::kBool, at::kComplexFloat};

// MPS stores these too, and has a few ops for them.
inline constexpr std::array kRareDtypes{
    at::kComplexHalf, at::kUInt16, at::kUInt32, at::kUInt64};

// "f32", as in a case id. Empty for a dtype that no case can hold.
std::string_view short_name(at::ScalarType dtype);

// "float32", as in Python.
std::string_view long_name(at::ScalarType dtype);

std::optional<at::ScalarType> dtype_named(std::string_view short_name);

inline bool is_inexact(at::ScalarType dtype) {
  return at::isFloatingType(dtype) || at::isComplexType(dtype);
}

// Whether an argument of this name holds a ScalarType.
inline bool names_a_dtype(std::string_view argument) {
  return argument.ends_with("dtype");
}

} // namespace mpsgate::engine
