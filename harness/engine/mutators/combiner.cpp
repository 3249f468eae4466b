#include "harness/engine/mutators/combiner.h"

#include "harness/engine/mutators/cpu_limits.h"
#include "harness/engine/mutators/mutate.h"
#include "harness/engine/mutators/mutators.h"

namespace mpsgate::engine {
namespace {

// A host tensor cannot receive the device's result.
bool writes_to_host(const Call& call, const Target& target) {
  auto operands = operands_of(call);
  bool in_place = call.variant == Variant::kInPlace ||
      call.variant == Variant::kCloneInPlace || target.schema.is_mutable();
  return in_place && !operands.empty() && operands[0]->place != Place::kDevice;
}

} // namespace

Factor joined(std::initializer_list<Factor> factors) {
  Factor all;
  for (const Factor& factor : factors) {
    all.insert(all.end(), factor.begin(), factor.end());
  }
  return all;
}

bool can_be_checked(const Call& call, const Target& target) {
  return !writes_to_host(call, target) &&
      !cpu_mishandles(call, target.traits) &&
      !(call.earlier && cpu_mishandles(*call.earlier, target.traits));
}

void Combiner::emit(Call call) {
  make_layouts_legal(call, base_.target);
  if (can_be_checked(call, base_.target)) {
    calls_.push_back(std::move(call));
  }
}

void Combiner::cross(std::span<const Factor> factors, const Call& call) {
  if (factors.empty()) {
    emit(call);
    return;
  }
  for (const Mutation& mutation : factors[0]) {
    Call mutated = call;
    mutation(mutated);
    cross(factors.subspan(1), mutated);
  }
}

void Combiner::cross(std::initializer_list<Factor> factors) {
  cross({factors.begin(), factors.size()}, base_.call);
}

void Combiner::cross_pairwise(const std::vector<Factor>& factors, Rng& rng) {
  std::vector<std::size_t> counts;
  std::ranges::transform(factors, std::back_inserter(counts), &Factor::size);
  for (const auto& row : pairwise_rows(counts, rng)) {
    Call call = base_.call;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (row[i] != 0) {
        factors[i][row[i] - 1](call);
      }
    }
    emit(std::move(call));
  }
}

} // namespace mpsgate::engine
