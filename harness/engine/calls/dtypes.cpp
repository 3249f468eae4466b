#include "harness/engine/calls/dtypes.h"

#include <algorithm>

namespace mpsgate::engine {
namespace {

struct Names {
  at::ScalarType dtype;
  std::string_view brief;
  std::string_view full;
};

constexpr std::array<Names, 16> kNames{{
    {at::kFloat, "f32", "float32"},
    {at::kHalf, "f16", "float16"},
    {at::kBFloat16, "bf16", "bfloat16"},
    {at::kDouble, "f64", "float64"},
    {at::kLong, "i64", "int64"},
    {at::kInt, "i32", "int32"},
    {at::kShort, "i16", "int16"},
    {at::kChar, "i8", "int8"},
    {at::kByte, "u8", "uint8"},
    {at::kUInt16, "u16", "uint16"},
    {at::kUInt32, "u32", "uint32"},
    {at::kUInt64, "u64", "uint64"},
    {at::kBool, "bool", "bool"},
    {at::kComplexHalf, "c32", "complex32"},
    {at::kComplexFloat, "c64", "complex64"},
    {at::kComplexDouble, "c128", "complex128"},
}};

Names names_of(at::ScalarType dtype) {
  const auto* found = std::ranges::find(kNames, dtype, &Names::dtype);
  return found == kNames.end() ? Names{} : *found;
}

} // namespace

std::string_view short_name(at::ScalarType dtype) {
  return names_of(dtype).brief;
}

std::string_view long_name(at::ScalarType dtype) {
  return names_of(dtype).full;
}

std::optional<at::ScalarType> dtype_named(std::string_view short_name) {
  const auto* found = std::ranges::find(kNames, short_name, &Names::brief);
  return found == kNames.end() ? std::nullopt : std::optional(found->dtype);
}

} // namespace mpsgate::engine
