#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "fixtures/metal/metal.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/calls/values.h"
#include "suites/shared/metal_suite.h"

namespace mpsgate::suites::simd {
namespace {

using at::Tensor;

// There it crashes the compiler: pytorch/pytorch#150566.
constexpr const char* kNoFill =
    "macOS 13 cannot compile simd_shuffle_and_fill_down";

bool on_macos_13(const Context& context) {
  return context.runner.os.starts_with("macOS 13");
}

// Both are on the CPU.
Outcome expect_equal(const Tensor& expected, const Tensor& actual) {
  const Tensor wrong = expected.ne(actual).flatten().nonzero();
  if (wrong.numel() == 0) {
    return Outcome::pass();
  }
  const auto first = wrong[0].item<std::int64_t>();
  return Outcome::fail(
      "values",
      fmt::format(
          "{} of {} results are wrong; thread {} expected {} and got {}",
          wrong.numel(), expected.numel(), first,
          c10::str(expected.flatten()[first].item()),
          c10::str(actual.flatten()[first].item())));
}

// Shuffles: the lane rules of pytorch/pytorch#150566.

constexpr std::int64_t kLanes = 32;
constexpr std::int64_t kDelta = 8; // as in the kernels

// Runs one threadgroup, a thread per element, and gives the output on the CPU.
Tensor run(
    const Context& context,
    const metal::Library& library,
    std::string kernel,
    Twin twin,
    const Tensor& input) {
  const Tensor output = at::full_like(input, -99).to(context.device);
  kernel += twin == Twin::kBroken ? "_broken" : "";
  metal::launch(
      metal::build_kernel(library, kernel),
      {{output, input.to(context.device)}, {input.numel()}});
  return output.cpu();
}

const metal::Library& shuffles() {
  static const auto library = metal::compile(metal::kernel_source("shuffles"));
  return library;
}

// Of 22 lanes, the last eight read inactive ones. Metal promises nothing there,
// so what they got is recorded and not judged.
Outcome probe(const Context& context, Twin twin) {
  constexpr std::int64_t kActive = 22;
  constexpr std::int64_t kDefined = kActive - kDelta;
  const Tensor input = at::arange(kActive, at::kInt);
  const Tensor output = run(context, shuffles(), "shuffle_down", twin, input);
  Outcome outcome =
      expect_equal(input.slice(0, kDelta), output.slice(0, 0, kDefined));
  if (outcome.verdict != Verdict::kPass) {
    return outcome;
  }
  const Tensor undefined = output.slice(0, kDefined);
  const char* rule = "other values";
  if (!undefined.any().item<bool>()) {
    rule = "zeros";
  } else if (undefined.equal(input.slice(0, kDefined))) {
    rule = "their own values";
  }
  return Outcome::pass(
      fmt::format(
          "lanes that read an inactive lane get {}: {}", rule,
          fmt::join(std::span(output.data_ptr<int>(), kActive), " ")));
}

// In a full group, the top lanes keep their own values.
Outcome full_group(const Context& context, Twin twin) {
  const Tensor input = at::arange(kLanes, at::kInt);
  return expect_equal(
      at::cat({input.slice(0, kDelta), input.slice(0, kLanes - kDelta)}),
      run(context, shuffles(), "shuffle_down", twin, input));
}

Outcome fill_down(const Context& context, Twin twin) {
  if (on_macos_13(context)) {
    return Outcome::skip(kNoFill);
  }
  const Tensor input = at::arange(kLanes, at::kInt);
  const auto library = metal::compile(metal::kernel_source("fill_down"));
  return expect_equal(
      at::cat({input.slice(0, kDelta), at::full({kDelta}, -1, at::kInt)}),
      run(context, library, "fill_down", twin, input));
}

Outcome sum_long(std::int64_t width, const Context& context, Twin twin) {
  // Both 32-bit halves of each value matter, and the low halves carry.
  const Tensor input = at::arange(1, width + 1, at::kLong) * 0x3'7000'0001;
  return expect_equal(
      input.sum(), run(context, shuffles(), "sum_long", twin, input)[0]);
}

std::vector<MetalCase> shuffle_cases(Level) {
  std::vector<MetalCase> cases{
      {"shuffle-down/22-lanes", "", "int32", probe, true},
      {"shuffle-down/32-lanes", "", "int32", full_group, true},
      {"shuffle-and-fill-down", "", "int32", fill_down, true},
  };
  for (std::int64_t width = 1; width <= kLanes; ++width) {
    cases.push_back(
        {fmt::format("shuffle-sum/int64/{}", width), "sum", "int64",
         std::bind_front(sum_long, width), true});
  }
  return cases;
}

// Reductions: c10/metal/reduction_utils.h of the torch under test. The inputs
// are small whole numbers, so every order gives exactly the same result.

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

// Three rows, whose deciding element lies first, last and in the middle. Maxima
// are negative and minima positive, so a zero from an inactive lane shows.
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
    const std::string& op,
    const Element& element,
    std::int64_t width,
    const Context& context,
    Twin) {
  static const std::string source = metal::kernel_source("reductions");
  const bool complex = at::isComplexType(element.dtype);
  if (complex && source.find("float2 simd_prod") == std::string::npos) {
    return Outcome::skip("this torch has no complex threadgroup reductions");
  }
  if (on_macos_13(context) && (complex || element.dtype == at::kLong)) {
    return Outcome::skip(kNoFill);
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
             std::bind_front(check_reduction, op, element, width)});
      }
    }
  }
  return cases;
}

const bool kRegistered = register_metal_suite(
    "simd",
    "SIMD-group shuffles, and torch's reductions that are built on them",
    {{"reductions", reduction_cases}, {"shuffles", shuffle_cases}});

} // namespace
} // namespace mpsgate::suites::simd
