#include <algorithm>
#include <numeric>

#include "harness/engine/mutators/mutate.h"
#include "harness/engine/mutators/mutation.h"
#include "harness/engine/mutators/mutators.h"

namespace mpsgate::engine {

namespace {

using Row = std::vector<std::size_t>;

// Which pairs of levels have met. Each level has one number across all factors.
class Meetings {
 public:
  explicit Meetings(const std::vector<std::size_t>& counts)
      : first_(counts.size()) {
    std::exclusive_scan(
        counts.begin(), counts.end(), first_.begin(), std::size_t{0});
    levels_ = std::accumulate(counts.begin(), counts.end(), std::size_t{0});
    met_.resize(levels_ * levels_);
  }

  // How many of the row's levels this one has yet to meet.
  std::size_t strangers(const Row& row, std::size_t factor, std::size_t level)
      const {
    std::size_t count = 0;
    for (std::size_t other = 0; other < row.size(); ++other) {
      if (other != factor && row[other] != 0 &&
          met_[cell(factor, level, other, row[other])] == 0) {
        ++count;
      }
    }
    return count;
  }

  void record(const Row& row) {
    for (std::size_t one = 0; one < row.size(); ++one) {
      for (std::size_t other = 0; other < row.size(); ++other) {
        if (row[one] != 0 && row[other] != 0) {
          met_[cell(one, row[one], other, row[other])] = 1;
        }
      }
    }
  }

 private:
  std::size_t cell(
      std::size_t one,
      std::size_t level,
      std::size_t other,
      std::size_t other_level) const {
    return (first_[one] + level - 1) * levels_ + first_[other] + other_level -
        1;
  }

  std::vector<std::size_t> first_;
  std::size_t levels_ = 0;
  std::vector<char> met_;
};

// Gives each open factor the level that meets the most strangers. One that
// would meet none stays unchanged, which keeps cases simple and valid.
void complete(
    Row& row,
    const std::vector<std::size_t>& counts,
    const Meetings& meetings,
    Rng& rng) {
  Row order(row.size());
  std::iota(order.begin(), order.end(), 0);
  rng.shuffle(order);
  for (auto factor : order) {
    if (row[factor] != 0 || counts[factor] == 0) {
      continue;
    }
    std::size_t most = 0;
    std::size_t start = rng.below(counts[factor]);
    for (std::size_t step = 0; step < counts[factor]; ++step) {
      std::size_t level = (start + step) % counts[factor] + 1;
      if (auto count = meetings.strangers(row, factor, level); count > most) {
        most = count;
        row[factor] = level;
      }
    }
  }
}

} // namespace

std::vector<Row> pairwise_rows(
    const std::vector<std::size_t>& counts,
    Rng& rng) {
  Row largest_first(counts.size());
  std::iota(largest_first.begin(), largest_first.end(), 0);
  std::ranges::stable_sort(
      largest_first, std::greater(),
      [&](std::size_t factor) { return counts[factor]; });
  Meetings meetings(counts);
  std::vector<Row> rows;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    for (std::size_t j = i + 1; j < counts.size(); ++j) {
      auto one = largest_first[i];
      auto other = largest_first[j];
      Row pairs(counts[one] * counts[other]);
      std::iota(pairs.begin(), pairs.end(), 0);
      rng.shuffle(pairs);
      for (auto pair : pairs) {
        Row row(counts.size());
        row[one] = pair / counts[other] + 1;
        row[other] = pair % counts[other] + 1;
        if (meetings.strangers(row, one, row[one]) > 0) {
          complete(row, counts, meetings, rng);
          meetings.record(row);
          rows.push_back(std::move(row));
        }
      }
    }
  }
  return rows;
}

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
