#include <ATen/ATen.h>
#include <fmt/format.h>

#include "suites/simd/groups.h"

namespace mpsgate::suites::simd {
namespace {

std::string text_of(const at::Tensor& element) {
  std::ostringstream text;
  text << element.item();
  return text.str();
}

const bool kRegistered = register_metal_suite(
    "simd",
    "SIMD-group shuffles, and torch's reductions that are built on them",
    {{"reductions", reduction_cases}, {"shuffles", shuffle_cases}});

} // namespace

// pytorch/pytorch#150566
std::optional<Outcome> skip_without_fill(const Context& context) {
  if (on_macos_13(context)) {
    return Outcome::skip("macOS 13 cannot compile simd_shuffle_and_fill_down");
  }
  return std::nullopt;
}

Outcome expect_equal(const at::Tensor& expected, const at::Tensor& actual) {
  const at::Tensor wrong = expected.ne(actual).flatten().nonzero();
  if (wrong.numel() == 0) {
    return Outcome::pass();
  }
  const auto first = wrong[0].item<std::int64_t>();
  return Outcome::fail(
      "values",
      fmt::format(
          "{} of {} results are wrong; thread {} expected {} and got {}",
          wrong.numel(), expected.numel(), first,
          text_of(expected.flatten()[first]),
          text_of(actual.flatten()[first])));
}

} // namespace mpsgate::suites::simd
