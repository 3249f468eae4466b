#include "oracles/open_answers.h"

#include <ATen/ATen.h>

#include "oracles/elements.h"

namespace mpsgate::oracles {
namespace {

// The input as the indices see it, and the dim that they run along.
struct Indexed {
  at::Tensor source;
  std::int64_t dim = -1;
  bool each_once = false; // no index may stand twice
};

std::optional<Indexed> indexed_input(const Evidence& evidence) {
  const Traits& traits = evidence.traits;
  auto self = evidence.argument("self");
  auto dim = evidence.argument("dim");
  if (!self.isTensor()) {
    return std::nullopt;
  }
  auto source = at::atleast_1d(self.toTensor());
  bool sorts = traits.has(kSorts) && !evidence.flag("stable");
  if (dim.isInt() && (sorts || traits.has(kPicksAlongDim))) {
    return Indexed{source, dim.toInt(), sorts};
  }
  if (traits.has(kPicksInWindow) && evidence.first_gradient > 1) {
    return Indexed{source.flatten(-traits.window_dims)};
  }
  return std::nullopt;
}

at::Tensor shaped_for(const Indexed& input, const at::Tensor& indices) {
  auto sizes = input.source.sizes().vec();
  auto dim = c10::maybe_wrap_dim(input.dim, input.source.dim());
  sizes[dim] = -1;
  return indices.reshape(sizes);
}

// topk(sorted=False) may give its pairs in any order.
void sort_pairs(Tensors& results, std::int64_t dim) {
  auto [values, order] = results[0].sort(dim);
  results[0] = values;
  results[1] = results[1].gather(dim, order);
}

// unique(sorted=False) may list the values in any order.
void sort_unique(Evidence& evidence) {
  Tensors& results = evidence.actual;
  auto [values, order] = results[0].sort();
  results[0] = values;
  if (results[1].defined() && results[1].numel() > 0 &&
      !any_set((results[1] < 0) | (results[1] >= order.numel()))) {
    results[1] = order.argsort().take(results[1]);
  }
  if (results.size() > 2 && results[2].defined() &&
      results[2].numel() == order.numel()) {
    results[2] = results[2].take(order);
  }
}

} // namespace

Objection settle_ties(Evidence& evidence) {
  const Traits& traits = evidence.traits;
  bool any_order =
      evidence.argument("sorted").isBool() && !evidence.flag("sorted");
  if (any_order && traits.has(kListsInAnyOrder)) {
    sort_unique(evidence);
  }
  auto input = indexed_input(evidence);
  std::size_t slot = traits.has(kReturnsOnlyIndices) ? 0 : 1;
  if (!input || slot >= evidence.first_gradient ||
      evidence.expected[slot].numel() == 0 ||
      same_bits(evidence.expected[slot], evidence.actual[slot])) {
    return std::nullopt;
  }
  if (any_order) {
    sort_pairs(evidence.expected, input->dim);
    sort_pairs(evidence.actual, input->dim);
  }
  auto wanted = shaped_for(*input, evidence.expected[slot]);
  auto got = shaped_for(*input, evidence.actual[slot]);
  auto last = input->source.size(input->dim) - 1;
  auto pick = [&](const at::Tensor& indices) {
    return input->source.gather(input->dim, indices.clamp(0, last));
  };
  auto other = differs(pick(got), pick(wanted));
  // Any value that is as frequent as the CPU's is a mode too.
  if (traits.has(kPicksFrequent)) {
    auto count = [&](const at::Tensor& indices) {
      return (input->source == pick(indices)).sum(input->dim, true);
    };
    auto is_mode = (count(got) == count(wanted)) &
        ~differs(pick(got), shaped_for(*input, evidence.actual[0]));
    other &= ~is_mode;
    evidence.actual[0] = at::where(
        is_mode.view_as(evidence.actual[0]), evidence.expected[0],
        evidence.actual[0]);
  }
  auto wrong = (got != wanted) & ((got < 0) | (got > last) | other);
  if (traits.has(kPicksEarlier)) {
    wrong |= got > at::ones_like(got).cumsum(input->dim) - 1;
  }
  if (any_set(wrong)) {
    return Outcome::found(
        "values", worst_element(Symptom::kWrongIndex, wrong, wanted, got));
  }
  if (input->each_once &&
      any_set(std::get<0>(got.sort(input->dim)).diff(1, input->dim) == 0)) {
    return Outcome::found("values", {Symptom::kRepeatedIndex});
  }
  // The gradient follows the choice, so the CPU's is no reference for it.
  evidence.actual[slot] = evidence.expected[slot];
  for (auto i = evidence.first_gradient; i < evidence.actual.size(); ++i) {
    evidence.actual[i] = evidence.expected[i];
  }
  return std::nullopt;
}

Objection settle_tied_gradients(Evidence& evidence) {
  const std::size_t slot = evidence.first_gradient;
  auto self = evidence.argument("self");
  if (!evidence.traits.has(kSharesGradient) ||
      slot == evidence.expected.size() || !evidence.expected[slot].defined() ||
      evidence.expected[slot].sizes() != self.toTensor().sizes()) {
    return std::nullopt;
  }
  auto [values, groups, counts] = at::_unique2(
      widen(self.toTensor()).nan_to_num().flatten(), true, true, true);
  auto by_value = [&, &groups = groups,
                   &values = values](const at::Tensor& terms) {
    return at::zeros_like(values).index_add(0, groups, terms.flatten());
  };
  auto& actual = evidence.actual[slot];
  auto wanted = widen(evidence.expected[slot]);
  auto same_sum = by_value(widen(actual) - wanted).abs() <=
      by_value(wanted.abs()) * epsilon_of(actual.scalar_type()) * 2;
  actual = at::where(
      (same_sum & (counts > 1)).take(groups).view(actual.sizes()),
      evidence.expected[slot], actual);
  return std::nullopt;
}

} // namespace mpsgate::oracles
