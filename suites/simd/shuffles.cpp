#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fixtures/metal/sources.h"
#include "suites/simd/groups.h"

// The lane rules of pytorch/pytorch#150566.

namespace mpsgate::suites::simd {
namespace {

using at::Tensor;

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
  if (auto skip = skip_without_fill(context)) {
    return *skip;
  }
  const Tensor input = at::arange(kLanes, at::kInt);
  const auto library = metal::compile(metal::kernel_source("fill_down"));
  return expect_equal(
      at::cat({input.slice(0, kDelta), at::full({kDelta}, -1, at::kInt)}),
      run(context, library, "fill_down", twin, input));
}

Outcome sum_long(const Context& context, Twin twin, std::int64_t width) {
  // Both halves of each value count, and the low ones carry.
  const Tensor input = at::arange(1, width + 1, at::kLong) * 0x3'7000'0001;
  return expect_equal(
      input.sum(), run(context, shuffles(), "sum_long", twin, input)[0]);
}

} // namespace

std::vector<MetalCase> shuffle_cases(Level) {
  std::vector<MetalCase> cases{
      {"shuffle-down/22-lanes", "", "int32", probe, true},
      {"shuffle-down/32-lanes", "", "int32", full_group, true},
      {"shuffle-and-fill-down", "", "int32", fill_down, true},
  };
  for (std::int64_t width = 1; width <= kLanes; ++width) {
    cases.push_back(
        {fmt::format("shuffle-sum/int64/{}", width), "sum", "int64",
         [=](const Context& context, Twin twin) {
           return sum_long(context, twin, width);
         },
         true});
  }
  return cases;
}

} // namespace mpsgate::suites::simd
