#include "oracles/budget.h"

#include <ATen/ATen.h>

#include "oracles/elements.h"

namespace mpsgate::oracles {
namespace {

constexpr double kUlps = 4;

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
  if (auto dropout = evidence.argument("dropout_p");
      dropout.isDouble() && dropout.toDouble() < 1) {
    results /= 1 - dropout.toDouble();
  }
  return (size + 1) * (scores * kUlps * epsilon_of(at::kFloat)) +
      results * epsilon_of(query.scalar_type());
}

// It sums exp(input - result) over the later results, each of them rounded,
// and keeps the terms of each sign apart until the end.
at::Tensor error_of_logcumsumexp_gradient(
    const Evidence& evidence,
    const at::Tensor& size) {
  auto input = at::real(widen(evidence.inputs[0]));
  auto dim = evidence.argument("dim").toInt();
  auto later = (-input.logcumsumexp(dim)).flip(dim).logcumsumexp(dim).flip(dim);
  auto terms = (input + later).exp().nan_to_num(0, 0);
  return (size + terms.clamp_min(1)) * largest(evidence.inputs[0]) * kUlps *
      epsilon_of(evidence.inputs[0].scalar_type());
}

// The mean of each group is kept in the input's dtype, and then subtracted.
// That shifts each normalised element by a share of 1, on which the result and
// the gradients all depend.
at::Tensor shift_of_groups(const Evidence& evidence) {
  const auto& input = evidence.inputs[0];
  auto groups = widen(input).reshape(
      {input.size(0), evidence.argument("num_groups").toInt(), -1});
  auto spread =
      (groups.var(-1, false, true) + evidence.argument("eps").toDouble())
          .sqrt();
  return (groups.mean(-1, true).abs() / spread)
             .nan_to_num(0, 0)
             .expand_as(groups)
             .reshape({input.size(0), input.size(1), -1}) *
      epsilon_of(input.scalar_type()) / 2;
}

at::Tensor error_of_group_means(
    const Evidence& evidence,
    std::size_t result,
    const at::Tensor& size) {
  auto error = shift_of_groups(evidence);
  if (result > 0) {
    return at::scalar_tensor(largest(error) * largest(size), at::kDouble);
  }
  if (auto weight = evidence.argument("weight"); weight.isTensor()) {
    error = error *
        widen(weight.toTensor()).abs().nan_to_num(0, 0).reshape({-1, 1});
  }
  return error.reshape(size.sizes());
}

// A position along the longest side is a float32, as are the weights that it
// gives.
at::Tensor error_of_positions(
    const Evidence& evidence,
    const at::Tensor& size,
    bool gradient) {
  auto side = static_cast<double>(
      std::ranges::max(evidence.inputs[0].sizes().slice(2)));
  return at::scalar_tensor(
      (side + kUlps) * epsilon_of(at::kFloat) *
          largest(gradient ? size : evidence.inputs[0]),
      at::kDouble);
}

// No change of the inputs moves an integer, so the slope does not show that a
// huge one is rounded to a float, and may then cancel.
double error_of_huge_integers(const Evidence& evidence) {
  double most = 0;
  for (const auto& input : evidence.inputs) {
    most = is_inexact(input) ? most : std::max(most, largest(input));
  }
  return most > 0x1p24 && !evidence.traits.pointwise
      ? most * epsilon_of(at::kFloat)
      : 0;
}

} // namespace

double jacobi_share(const Traits& traits, std::int64_t side) {
  constexpr double kMost = 2.5e-4;
  return traits.has(kJacobi)
      ? std::min(
            static_cast<double>(side) * kUlps * epsilon_of(at::kFloat), kMost)
      : 0;
}

at::Tensor error_on_the_way(
    const Evidence& evidence,
    std::size_t result,
    const at::Tensor& size) {
  const double step = kUlps * epsilon_of(at::kFloat);
  const Traits& traits = evidence.traits;
  bool gradient = result >= evidence.first_gradient;
  if (traits.has(kComplexPower) && evidence.expected[result].is_complex()) {
    return size * size.log().abs().nan_to_num(0, 0) * step;
  }
  if (traits.has(kRoundsEachStep) && !gradient && size.dim() > 0) {
    auto steps =
        at::ones_like(size).cumsum(evidence.argument("dim").toInt()) - 1;
    return size * steps.sqrt() *
        epsilon_of(evidence.expected[0].scalar_type()) * 0.5;
  }
  if (traits.has(kApproximates)) {
    return size * 2e-4;
  }
  if (gradient && traits.has(kRunningLogSum)) {
    return error_of_logcumsumexp_gradient(evidence, size);
  }
  if (gradient && traits.has(kAttention)) {
    return error_of_attention_gradient(evidence, size);
  }
  if (gradient && traits.has(kSinc) &&
      evidence.inputs[0].sizes() == size.sizes()) {
    return (step / widen(evidence.inputs[0]).abs()).nan_to_num(0, 0);
  }
  if (gradient && traits.has(kSaturates)) {
    return at::scalar_tensor(4 * step, at::kDouble);
  }
  if (traits.has(kRoundsGroupMeans) && evidence.inputs[0].numel() > 0) {
    return error_of_group_means(evidence, result, size);
  }
  if (traits.has(kInterpolates) ||
      (traits.has(kSamplesGrid) && !gradient && !traits.backward)) {
    return error_of_positions(evidence, size, gradient);
  }
  if (double share =
          size.dim() > 0 ? jacobi_share(evidence.traits, size.size(-1)) : 0;
      share > 0) {
    return at::scalar_tensor(share * largest(size), at::kDouble);
  }
  return at::scalar_tensor(error_of_huge_integers(evidence), at::kDouble);
}

} // namespace mpsgate::oracles
