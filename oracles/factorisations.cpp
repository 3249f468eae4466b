#include "oracles/open_answers.h"

#include <ATen/ATen.h>

#include "oracles/budget.h"
#include "oracles/elements.h"

namespace mpsgate::oracles {
namespace {

// Things that every right answer has in common, by name.
using Invariants = std::vector<std::pair<const char*, at::Tensor>>;

at::Tensor gram(const at::Tensor& columns) {
  return columns.mH().matmul(columns);
}

Invariants of_svd(const Evidence& evidence, const Tensors& factors) {
  if (!evidence.flag("compute_uv") &&
      evidence.argument("compute_uv").isBool()) {
    return {};
  }
  auto right = evidence.traits.has(kReturnsV) ? factors[2] : factors[2].mH();
  auto rank = factors[1].size(-1);
  auto scaled = factors[0].narrow(-1, 0, rank) * factors[1].unsqueeze(-2);
  return {
      {"U S Vh", scaled.matmul(right.narrow(-1, 0, rank).mH())},
      {"Uh U", gram(factors[0])},
      {"Vh V", gram(right)}};
}

Invariants of_eigh(const Evidence& /*evidence*/, const Tensors& factors) {
  if (factors[1].numel() == 0) {
    return {};
  }
  return {
      {"V L Vh",
       (factors[1] * factors[0].unsqueeze(-2)).matmul(factors[1].mH())},
      {"Vh V", gram(factors[1])}};
}

Invariants of_eig(const Evidence& evidence, const Tensors& factors) {
  auto matrix = evidence.inputs[0].to(at::kComplexDouble);
  // The matrix is added only to give the residual its scale.
  auto residual =
      matrix.matmul(factors[1]) - factors[1] * factors[0].unsqueeze(-2);
  return {
      {"A V - V L + A", residual + matrix},
      {"the norms of V", factors[1].abs().square().sum(-2)}};
}

Invariants of_qr(const Evidence& /*evidence*/, const Tensors& factors) {
  const auto& upper = factors[1];
  Invariants found{
      {"Rh R", gram(upper.triu())}, {"R below its diagonal", upper.tril(-1)}};
  if (factors[0].dim() >= 2) {
    found.emplace_back("Q R", factors[0].matmul(upper));
    found.emplace_back("Qh Q", gram(factors[0]));
  }
  return found;
}

Invariants of_geqrf(const Evidence& /*evidence*/, const Tensors& factors) {
  return {{"Q R", at::ormqr(factors[0], factors[1], factors[0].triu())}};
}

Invariants of_lu(const Evidence& /*evidence*/, const Tensors& factors) {
  auto product = factors[1].matmul(factors[2]);
  return {
      {"P L U", factors[0].numel() == 0 ? product : factors[0].matmul(product)},
      {"L from its diagonal up", factors[1].triu()},
      {"U below its diagonal", factors[2].tril(-1)}};
}

Invariants of_packed_lu(const Evidence& evidence, const Tensors& factors) {
  auto [pivots, lower, upper] = at::lu_unpack(factors[0], factors[1]);
  return of_lu(evidence, {pivots, lower, upper});
}

Invariants of_ldl(const Evidence& evidence, const Tensors& factors) {
  auto identity =
      at::eye(factors[0].size(-1), factors[0].options()).expand_as(factors[0]);
  auto inverse = at::linalg_ldl_solve(
      factors[0], factors[1], identity, evidence.flag("hermitian"));
  return {{"L D Lh", std::get<0>(at::linalg_inv_ex(inverse))}};
}

struct Family {
  Rule rule;
  Invariants (*invariants)(const Evidence&, const Tensors&);
  std::vector<std::size_t> free; // the results that the invariants settle
};

const Family* family_of(const Traits& traits) {
  static const std::vector<Family> families{
      {kSvd, of_svd, {0, 2}},
      {kEigh, of_eigh, {1}},
      {kEig, of_eig, {1}},
      {kQr, of_qr, {0, 1}},
      {kPackedQr, of_geqrf, {0, 1}},
      {kLu, of_lu, {0, 1, 2}},
      {kPackedLu, of_packed_lu, {0, 1}},
      {kLdl, of_ldl, {0, 1}}};
  auto found = std::ranges::find_if(
      families, [&](const Family& one) { return traits.has(one.rule); });
  return found == families.end() ? nullptr : &*found;
}

Objection compare_invariants(const Evidence& evidence, const Family& family) {
  auto invariants = [&](Tensors factors) {
    for (auto& factor : factors) {
      factor = factor.defined() && is_inexact(factor) ? widen(factor) : factor;
    }
    return family.invariants(evidence, factors);
  };
  auto wanted = invariants(evidence.expected);
  Invariants got;
  try {
    got = invariants(evidence.actual);
  } catch (const c10::Error& error) {
    return Outcome::found(
        "values", {.symptom = Symptom::kUnusableFactors, .text = error.msg()});
  }
  const auto& matrix = evidence.inputs[0];
  auto dtype = matrix.scalar_type();
  // These algorithms are backward stable, so conditioning plays no part.
  double share = ulps_allowed(dtype) * epsilon_of(dtype) *
      (4 +
       2 *
           std::sqrt(
               static_cast<double>(
                   std::max(matrix.size(-1), matrix.size(-2)))));
  share = std::max(share, jacobi_share(evidence.traits, matrix.size(-1)));
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const auto& [name, value] = wanted[i];
    // The bound is on the matrix's norm, which is at least that of a row.
    double scale = std::max(
        largest(value),
        value.dim() > 1 ? largest(at::linalg_vector_norm(value, 2, -1)) / 2
                        : 0);
    double allowed = std::min(
        share * scale, ceiling_share(epsilon_of(dtype)) * largest(value));
    auto excess = ((got[i].second - value).abs().nan_to_num(INFINITY) - allowed)
                      .masked_fill(~value.isfinite(), 0);
    if (any_set(excess > 0)) {
      auto finding =
          worst_element(Symptom::kWrongFactors, excess, value, got[i].second);
      finding.text = name;
      return Outcome::found("values", finding);
    }
  }
  return std::nullopt;
}

// Puts each eigenvalue where the CPU has the one nearest to it.
void match_eigenvalues(Evidence& evidence) {
  auto count = evidence.expected[0].size(-1);
  auto wanted = evidence.expected[0].reshape({-1, count});
  auto got = evidence.actual[0].reshape({-1, count});
  auto gaps = (wanted.unsqueeze(2) - got.unsqueeze(1)).abs();
  auto order = at::empty(got.sizes(), at::kLong);
  for (std::int64_t i = 0; i < count; ++i) {
    auto nearest = gaps.select(1, i).argmin(1, true);
    order.narrow(1, i, 1).copy_(nearest);
    gaps.scatter_(2, nearest.unsqueeze(1).expand({-1, count, 1}), INFINITY);
  }
  evidence.actual[0] = got.gather(1, order).view(evidence.expected[0].sizes());
}

// A matrix whose `info` says that the algorithm stopped has no other results.
void forget_failed_matrices(Evidence& evidence) {
  const auto& info = evidence.expected[evidence.first_gradient - 1];
  if (is_inexact(info) || !any_set(info != 0)) {
    return;
  }
  for (std::size_t i = 0; i < evidence.actual.size(); ++i) {
    if (i + 1 != evidence.first_gradient) {
      evidence.actual[i] = evidence.expected[i];
    }
  }
}

} // namespace

bool has_free_factors(const Traits& traits) {
  return family_of(traits) != nullptr || traits.has(kUnorderedEigenvalues);
}

Objection settle_factorisation(Evidence& evidence) {
  const Traits& traits = evidence.traits;
  // The square factors of an empty matrix are any orthonormal ones.
  if (!traits.has(kSolver) ||
      (evidence.inputs[0].numel() == 0 && !traits.has(kSvd) &&
       !traits.has(kQr))) {
    return std::nullopt;
  }
  if (traits.has(kReportsFailure)) {
    forget_failed_matrices(evidence);
  }
  if (const Family* family = family_of(traits)) {
    if (auto objection = compare_invariants(evidence, *family)) {
      return objection;
    }
    for (auto slot : family->free) {
      evidence.actual[slot] = evidence.expected[slot];
    }
  }
  if (traits.has(kUnorderedEigenvalues)) {
    match_eigenvalues(evidence);
  }
  return std::nullopt;
}

} // namespace mpsgate::oracles
