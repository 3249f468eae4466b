#include "harness/engine/mutators/mutators.h"

#include "harness/engine/mutators/mutation.h"

namespace mpsgate::engine {
namespace {

void keep_last_dims(std::vector<std::int64_t>& sizes, std::int64_t count) {
  sizes.erase(
      sizes.begin(),
      sizes.end() - std::min<std::int64_t>(std::ssize(sizes), count));
}

} // namespace

Mutation to_rank(std::int64_t rank, std::int64_t added_size) {
  return [=](Call& call) {
    auto old = rank_of(call);
    for (const Slot& slot : slots_of(call)) {
      auto& sizes = slot.in(call)->sizes;
      bool highest = std::ssize(sizes) == old;
      // Unequal sizes, so that a swap of two dims shows.
      while (highest && std::ssize(sizes) < rank) {
        sizes.insert(
            sizes.begin(),
            added_size + (added_size > 1 && sizes.size() == 2 ? 1 : 0));
      }
      keep_last_dims(sizes, rank);
    }
  };
}

Mutation to_rank_at_end(std::int64_t rank) {
  return [=](Call& call) {
    auto old = rank_of(call);
    for (const Slot& slot : slots_of(call)) {
      auto& sizes = slot.in(call)->sizes;
      if (std::ssize(sizes) == old && old < rank) {
        sizes.resize(rank, 2);
      }
    }
  };
}

Factor rank_mutations(const Base& base) {
  Factor factor;
  for (std::int64_t rank = 0; rank <= 6 && !slots_of(base.call).empty();
       ++rank) {
    if (rank != rank_of(base.call)) {
      factor.push_back(to_rank(rank));
    }
  }
  factor.push_back(to_rank(5, 1));
  return factor;
}

Factor broadcast_mutations(const Base& base) {
  Factor factor;
  auto slots = slots_of(base.call, 2);
  for (const Slot& slot : slots.size() > 1 ? slots : std::vector<Slot>()) {
    for (std::size_t dim = 0; dim < slot.in(base.call)->sizes.size(); ++dim) {
      factor.push_back(on(slot, [dim](Operand& operand) {
        if (dim < operand.sizes.size()) {
          operand.sizes[dim] = 1;
        }
      }));
    }
    factor.push_back(on(slot, [](Operand& operand) {
      operand.sizes.erase(
          operand.sizes.begin(),
          operand.sizes.begin() + (operand.sizes.empty() ? 0 : 1));
    }));
    // One vector or one matrix for a whole batch.
    for (std::int64_t rank = 1;
         rank <= 2 && rank + 1 < std::ssize(slot.in(base.call)->sizes);
         ++rank) {
      factor.push_back(on(slot, [rank](Operand& operand) {
        keep_last_dims(operand.sizes, rank);
      }));
    }
    for (std::int64_t size : {1, 2}) {
      factor.push_back(on(slot, [size](Operand& operand) {
        operand.sizes.insert(operand.sizes.begin(), size);
      }));
    }
  }
  return factor;
}

} // namespace mpsgate::engine
