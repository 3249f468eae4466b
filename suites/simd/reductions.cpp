#include <ATen/ATen.h>
#include <fmt/format.h>

#include <numeric>

#include "fixtures/metal/sources.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/calls/values.h"
#include "suites/simd/groups.h"

// c10/metal/reduction_utils.h of the torch under test. The inputs are small
// whole numbers, so every order of reduction gives exactly the same result.

namespace mpsgate::suites::simd {
namespace {

using at::Tensor;

struct Element {
  at::ScalarType dtype;
  const char* metal;
  at::ScalarType wide_dtype; // of sums and products
  const char* wide_metal;
};

// Metal has no SIMD functions for bool, and torch's header adds none.
constexpr std::array<Element, 9> kElements{{
    {at::kByte, "uchar", at::kInt, "int"},
    {at::kChar, "char", at::kInt, "int"},
    {at::kShort, "short", at::kInt, "int"},
    {at::kInt, "int", at::kInt, "int"},
    {at::kLong, "long", at::kLong, "long"},
    {at::kHalf, "half", at::kFloat, "float"},
    {at::kBFloat16, "bfloat", at::kFloat, "float"},
    {at::kFloat, "float", at::kFloat, "float"},
    {at::kComplexFloat, "float2", at::kComplexFloat, "float2"},
}};

bool is_ordering(std::string_view op) {
  return op == "min" || op == "max";
}

const metal::Library& library_for(
    const Element& element,
    const std::string& source) {
  static std::map<at::ScalarType, metal::Library> libraries;
  if (!libraries.contains(element.dtype)) {
    libraries[element.dtype] = metal::compile(
        fmt::format(
            "#define VALUE {}\n#define WIDE {}\n{}\n{}", element.metal,
            element.wide_metal,
            at::isComplexType(element.dtype) ? "#define UNORDERED" : "",
            source));
  }
  return libraries[element.dtype];
}

// Three rows, whose deciding element lies first, last and in the middle. Zero
// would change every result: maxima are negative and minima positive.
Tensor rows_for(
    std::string_view op,
    at::ScalarType dtype,
    std::int64_t width,
    std::uint64_t seed) {
  const bool is_signed = dtype != at::kByte;
  Tensor rows = generate({.low = 3, .high = 100}, at::kLong, {3, width}, seed);
  if (op == "prod") {
    rows = is_signed ? rows.remainder(2) * 2 - 1 : at::ones_like(rows);
  }
  rows.scatter_(
      1, at::tensor({std::int64_t{0}, width - 1, width / 2}).view({3, 1}), 2);
  if (op == "max") {
    rows = is_signed ? -rows : 128 - rows;
  }
  if (dtype == at::kLong) {
    rows = op == "prod" ? rows.where(rows != 2, rows * (std::int64_t{1} << 33))
                        : rows * 0x1'0000'0001;
  }
  if (at::isComplexType(dtype)) {
    return rows.to(dtype) * c10::complex<double>(0, 1);
  }
  return rows.to(dtype);
}

Tensor reduce_on_cpu(std::string_view op, const Tensor& rows) {
  if (is_ordering(op)) {
    return op == "min" ? rows.amin(1, true) : rows.amax(1, true);
  }
  return op == "sum" ? rows.sum(1, true) : rows.prod(1, true);
}

Outcome check_reduction(
    const Context& context,
    const std::string& op,
    const Element& element,
    std::int64_t width) {
  static const std::string source = metal::kernel_source("reductions");
  const bool complex = at::isComplexType(element.dtype);
  if (complex && source.find("float2 simd_prod") == std::string::npos) {
    return Outcome::skip("this torch has no complex threadgroup reductions");
  }
  if (auto skip = skip_without_fill(context);
      skip && (complex || element.dtype == at::kLong)) {
    return *skip;
  }
  if (element.dtype == at::kBFloat16 && on_macos_13(context)) {
    return Outcome::skip("macOS 13 has no bfloat");
  }
  const Tensor rows = rows_for(op, element.dtype, width, context.seed);
  const at::ScalarType result =
      is_ordering(op) ? element.dtype : element.wide_dtype;
  const Tensor output = at::full(rows.sizes(), 111, result).to(context.device);
  metal::launch(
      metal::build_kernel(library_for(element, source), "reduce_" + op),
      {{output, rows.to(context.device)}, {width, rows.size(0)}, {width, 1}});
  return expect_equal(
      reduce_on_cpu(op, rows.to(result)).expand_as(rows), output.cpu());
}

std::vector<std::int64_t> widths_at(Level level) {
  if (level == Level::kSmoke) {
    return {22, 32, 1024};
  }
  std::vector<std::int64_t> widths(level == Level::kFull ? 128 : 65);
  std::iota(widths.begin(), widths.end(), 1);
  widths.insert(widths.end(), {991, 992, 993, 1022, 1023, 1024});
  return widths;
}

} // namespace

std::vector<MetalCase> reduction_cases(Level level) {
  std::vector<MetalCase> cases;
  for (const Element& element : kElements) {
    for (const std::string op : {"sum", "prod", "min", "max"}) {
      if (is_ordering(op) && at::isComplexType(element.dtype)) {
        continue;
      }
      for (const std::int64_t width : widths_at(level)) {
        const std::string_view dtype = long_name(element.dtype);
        cases.push_back(
            {fmt::format("reduction/{}/{}/{}", op, dtype, width), op, dtype,
             [=, &element](const Context& context, Twin) {
               return check_reduction(context, op, element, width);
             }});
      }
    }
  }
  return cases;
}

} // namespace mpsgate::suites::simd
