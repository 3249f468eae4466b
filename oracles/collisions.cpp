#include "oracles/open_answers.h"

#include <ATen/ATen.h>

#include "oracles/elements.h"

namespace mpsgate::oracles {
namespace {

// Of equal length, or such that they broadcast.
struct Writes {
  at::Tensor places; // in the flattened result
  at::Tensor values;
};

// Finds the places by reading where the op writes, as gather does for scatter,
// from a tensor whose elements are their own places.
std::optional<Writes> writes_of(const Evidence& evidence) {
  const Traits& traits = evidence.traits;
  auto tensor = [&](const char* argument) {
    return evidence.argument(argument).toTensor();
  };
  auto places = [&] {
    const auto& result = evidence.expected[0];
    return at::arange(result.numel()).view(result.sizes());
  };
  if (evidence.flag("accumulate") || evidence.argument("reduce").isString()) {
    return std::nullopt;
  }
  if (traits.has(kScatters) && evidence.argument("src").isTensor()) {
    auto index = at::atleast_1d(tensor("index")).to(at::kLong);
    // The source may be larger than the index.
    auto source = at::atleast_1d(tensor("src"));
    for (std::int64_t dim = 0; dim < source.dim(); ++dim) {
      source = source.slice(dim, 0, index.size(dim));
    }
    return Writes{
        places().gather(evidence.argument("dim").toInt(), index), source};
  }
  if (traits.has(kCopiesSlices)) {
    auto dim = evidence.argument("dim").toInt();
    return Writes{
        at::atleast_1d(places()).index_select(dim, tensor("index")).flatten(),
        tensor("source").flatten()};
  }
  if (traits.has(kPutsFlat)) {
    return Writes{
        places().take(tensor("index")).flatten(), tensor("source").flatten()};
  }
  if (traits.has(kPutsAtIndices)) {
    auto indices = evidence.argument("indices").toOptionalTensorList();
    return Writes{places().index(indices), tensor("values")};
  }
  if (traits.has(kUnpools)) {
    auto first = -traits.window_dims;
    return Writes{
        places().flatten(first).gather(-1, tensor("indices").flatten(first)),
        tensor("self").flatten(first)};
  }
  return std::nullopt;
}

} // namespace

Objection settle_collisions(Evidence& evidence) {
  if (evidence.expected.empty() || !evidence.expected[0].defined() ||
      same_bits(evidence.expected[0], evidence.actual[0]) ||
      std::ranges::any_of(evidence.inputs, [](const at::Tensor& input) {
        return input.numel() == 0;
      })) {
    return std::nullopt;
  }
  if (auto writes = writes_of(evidence)) {
    auto& actual = evidence.actual[0];
    auto both = at::broadcast_tensors(
        {writes->places, writes->values.to(actual.scalar_type())});
    auto places = both[0].flatten();
    auto stayed =
        ~differs(actual.flatten().index_select(0, places), both[1].flatten());
    auto won = at::zeros({actual.numel()}, at::kBool)
                   .index_fill(0, places.masked_select(stayed), true);
    actual = at::where(won.view(actual.sizes()), evidence.expected[0], actual);
  }
  return std::nullopt;
}

} // namespace mpsgate::oracles
