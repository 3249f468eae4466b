#include "oracles/intermediates.h"

#include <ATen/ATen.h>

#include "oracles/elements.h"
#include "oracles/names.h"

namespace mpsgate {
namespace {

constexpr double kUlps = 4;

bool accumulates_in_place(const Evidence& evidence, std::size_t result) {
  const auto& name = evidence.traits.name;
  if (result >= evidence.first_gradient || name.ends_with("_backward")) {
    return has_any_of(
        name,
        {"upsample", "pad", "pool", "grid_sampler", "gather", "index", "take"});
  }
  return evidence.flag("accumulate") ||
      evidence.argument("reduce").isString() ||
      is_one_of(name, {"scatter_add", "index_add"});
}

// The backward pass starts from the rounded log-sum of the scores, and from the
// rounded result.
at::Tensor error_of_attention_gradient(
    const Evidence& evidence,
    const at::Tensor& size) {
  auto given = evidence.argument("scale");
  const at::Tensor& query = evidence.inputs[0];
  double width = std::sqrt(std::max(static_cast<double>(query.size(-1)), 1.0));
  double scale = given.isDouble() ? std::abs(given.toDouble()) : 1 / width;
  double queries = largest(query);
  double keys = largest(evidence.inputs[1]);
  double scores = 2 * queries * keys * std::max(scale, 1.0);
  double results =
      2 * largest(evidence.inputs[2]) * std::max(queries, keys) * scale * width;
  return (size + 1) * (scores * kUlps * epsilon_of(at::kFloat)) +
      results * epsilon_of(query.scalar_type());
}

} // namespace

double terms_added_in_place(const Evidence& evidence, std::size_t result) {
  if (!accumulates_in_place(evidence, result)) {
    return 0;
  }
  // With every term 1, a sum counts its terms. A mean or a product does not.
  auto reduce = evidence.argument("reduce");
  if (reduce.isString() && !is_one_of(reduce.toStringRef(), {"add", "sum"})) {
    return static_cast<double>(
        evidence.argument("index").isTensor()
            ? evidence.argument("index").toTensor().numel()
            : 1);
  }
  auto counts = evidence.rerun(
      {.change = [](const at::Tensor& input) { return at::ones_like(input); }});
  return counts ? largest((*counts)[result]) : 0;
}

bool partial_sum_may_overflow(const Evidence& evidence, std::size_t result) {
  if (evidence.expected[result].scalar_type() != at::kHalf ||
      !accumulates_in_place(evidence, result)) {
    return false;
  }
  // The terms of one sign may all come first.
  constexpr double kLargestHalf = 65504;
  return std::ranges::any_of(std::array{1, -1}, [&](int sign) {
    auto sums = evidence.rerun({.change = [sign](const at::Tensor& input) {
      return (input * sign).clamp_min(0);
    }});
    return sums && largest((*sums)[result]) > kLargestHalf;
  });
}

double jacobi_share(const Traits& traits, std::int64_t side) {
  constexpr double kMost = 2.5e-4;
  return traits.solver && has_any_of(traits.name, {"eig", "svd"})
      ? std::min(
            static_cast<double>(side) * kUlps * epsilon_of(at::kFloat), kMost)
      : 0;
}

at::Tensor error_on_the_way(
    const Evidence& evidence,
    std::size_t result,
    const at::Tensor& size) {
  const double step = kUlps * epsilon_of(at::kFloat);
  const auto& name = evidence.traits.name;
  bool gradient = result >= evidence.first_gradient;
  // A complex power is exp(w log z).
  if (name.ends_with("pow") && evidence.expected[result].is_complex()) {
    return size * size.log().abs().nan_to_num(0, 0) * step;
  }
  // It starts from exp(input - result), with a rounded result.
  if (gradient && name == "logcumsumexp") {
    double exponent = largest(evidence.inputs[0]) * kUlps *
        epsilon_of(evidence.expected[result].scalar_type());
    return (size + 1) * exponent;
  }
  if (gradient && name.ends_with("attention")) {
    return error_of_attention_gradient(evidence, size);
  }
  // Its formula is the difference of two terms of size 1 / x.
  if (gradient && name.ends_with("sinc") &&
      evidence.inputs[0].sizes() == size.sizes()) {
    return (step / widen(evidence.inputs[0]).abs()).nan_to_num(0, 0);
  }
  // A position along the longest side is a float32.
  if (!gradient && has_any_of(name, {"upsample"}) &&
      !has_any_of(name, {"nearest", "backward"})) {
    auto side = static_cast<double>(
        std::ranges::max(evidence.inputs[0].sizes().slice(2)));
    return at::scalar_tensor(
        side * epsilon_of(at::kFloat) * largest(evidence.inputs[0]),
        at::kDouble);
  }
  if (double share =
          size.dim() > 0 ? jacobi_share(evidence.traits, size.size(-1)) : 0;
      share > 0) {
    return at::scalar_tensor(share * largest(size), at::kDouble);
  }
  return at::zeros({}, at::kDouble);
}

} // namespace mpsgate
