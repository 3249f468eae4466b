#include "oracles/budget.h"

#include <ATen/ATen.h>

#include "oracles/elements.h"
#include "oracles/open_answers.h"

namespace mpsgate::oracles {
namespace {

// Of each result, that the experiments must see.
constexpr std::int64_t kFewestElements = 24;

at::Tensor magnitudes(const at::Tensor& tensor) {
  auto wide = widen(tensor).flatten();
  return (wide.is_complex() ? at::view_as_real(wide).flatten() : wide).abs();
}

// Constants come from padding and fills, and are the same whatever goes in.
struct Experiment {
  at::Tensor fed;
  Tensors results;
};

at::Tensor is_among(const at::Tensor& sorted, const at::Tensor& out) {
  auto places = at::searchsorted(sorted, out.contiguous());
  return sorted.take(places.clamp_max(sorted.numel() - 1)) == out;
}

std::optional<Experiment> run(const Evidence& evidence, std::uint64_t seed) {
  Noise noise(seed);
  Tensors fed{at::full({1}, -1, at::kDouble)}; // equal to no magnitude
  auto replace = [&](const at::Tensor& input) {
    auto fresh = input.is_complex()
        ? at::complex(noise.like(input), noise.like(input))
        : noise.like(input);
    fed.push_back(magnitudes(fresh));
    return fresh;
  };
  auto results = evidence.rerun({.change = replace, .change_scalars = true});
  if (!results) {
    return std::nullopt;
  }
  return Experiment{at::cat(fed), *results};
}

std::vector<bool> moved_once(const Evidence& evidence, std::uint64_t seed) {
  std::vector<bool> moved(evidence.expected.size());
  auto first = run(evidence, seed);
  // Sorted once, since a call may have hundreds of results.
  auto fed = first ? at::msort(first->fed) : at::Tensor();
  std::optional<Experiment> second;
  // A gradient that is a moved element may still be the result of arithmetic.
  for (std::size_t i = 0; first && i < evidence.first_gradient; ++i) {
    if (!first->results[i].defined() || first->results[i].numel() == 0) {
      continue;
    }
    auto out = magnitudes(first->results[i]);
    // Arithmetic usually shows in the first few elements, at no cost.
    auto head = out.slice(0, 0, 4);
    if (!any_set(is_among(fed, head)) && out.numel() > 4 &&
        !any_set(head == head.round()) &&
        head[0].item<double>() != head[1].item<double>()) {
      continue;
    }
    auto copied = is_among(fed, out);
    if (!any_set(copied)) {
      continue;
    }
    if (!second && any_set(~copied)) {
      second = run(evidence, seed + 1);
    }
    if (second) {
      copied |= ~differs(out, magnitudes(second->results[i]));
    }
    moved[i] = !any_set(~copied);
  }
  return moved;
}

} // namespace

std::vector<bool> only_moves_data(const Evidence& evidence) {
  std::vector<bool> moved(
      evidence.expected.size(), evidence.traits.has(kBitwise));
  // These only look like a copy where a size or an exponent is 1 or a stride
  // is 0, or compute which element to take.
  if (evidence.traits.has(kBitwise) || evidence.traits.has(kSolver) ||
      evidence.traits.has(kTransform) || multiplies(evidence) ||
      evidence.traits.has(kComputes)) {
    return moved;
  }
  // The experiment may not reach the bound above which such an op copies.
  if (evidence.traits.has(kSelects)) {
    std::fill_n(moved.begin(), evidence.first_gradient, true);
    return moved;
  }
  moved = moved_once(evidence, 1);
  // A few elements may all take the branch that copies, as in elu.
  for (std::int64_t rounds = 1; rounds < kFewestElements; ++rounds) {
    std::optional<std::vector<bool>> again;
    for (std::size_t i = 0; i < moved.size(); ++i) {
      if (moved[i] && evidence.expected[i].numel() * rounds < kFewestElements) {
        if (!again) {
          again = moved_once(evidence, 1 + 2 * rounds);
        }
        moved[i] = (*again)[i];
      }
    }
  }
  return moved;
}

} // namespace mpsgate::oracles
