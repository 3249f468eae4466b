#include "harness/engine/mutators/mutate.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <set>

#include "harness/engine/calls/dtypes.h"
#include "harness/engine/mutators/mutation.h"
#include "oracles/elements.h"

namespace mpsgate::engine {
namespace {

// Larger seeds would make every mutation of them slow.
constexpr std::int64_t kMostElements = 4096;

// The narrowest of a few round ranges that holds the data.
Values range_of(const at::Tensor& data) {
  if (data.scalar_type() == at::kBool || data.numel() == 0) {
    return {};
  }
  auto finite = at::real(widen(data)).nan_to_num(0, 0, 0);
  auto low = finite.min().item<double>();
  auto high = finite.max().item<double>();
  if (low == high && (data.numel() > 1 || low == 0)) {
    return {};
  }
  if (low < -10 || high > 10) {
    return {
        .low = std::floor(std::max(low, -1e4)),
        .high = std::ceil(std::min(high, 1e4))};
  }
  double top = high <= 1 && low >= -1 && is_inexact(data.scalar_type()) ? 1 : 9;
  return {.low = low < 0 ? -top : (low >= 1 && top > 1 ? 1 : 0), .high = top};
}

void loosen(Operand& operand, Role role, const Traits& traits) {
  if (operand.values.pattern != Pattern::kGiven || role == Role::kFixed ||
      role == Role::kIndex) {
    return;
  }
  auto recorded = operand.values.data;
  operand.values = range_of(recorded);
  if (role == Role::kOrdered && recorded.numel() > 0) {
    operand.values = {
        Pattern::kSorted, std::floor(widen(recorded).min().item<double>()),
        std::ceil(widen(recorded).max().item<double>())};
  }
  // A random matrix grows ill-conditioned with its size, and few are definite.
  auto rank = operand.sizes.size();
  if (traits.has(kSolver) && rank >= 2 &&
      operand.sizes[rank - 1] == operand.sizes[rank - 2] &&
      recorded.numel() == c10::multiply_integers(operand.sizes)) {
    auto matrix = widen(recorded).view(operand.sizes);
    bool triangular = !any_set(matrix.triu(1)) || !any_set(matrix.tril(-1));
    if (triangular || matrix.allclose(matrix.mH(), 1e-4, 1e-4)) {
      operand.values = {Pattern::kDefinite, -1, 1};
    }
  }
}

// The first form of the seed that the CPU accepts.
std::optional<Call> loosened(Call seed, const Target& target) {
  auto operands = operands_of(seed);
  for (Operand* operand : operands) {
    if (operand->same_as) {
      *operand = *operands[*operand->same_as];
    }
    if (checks_its_arguments(target.traits)) {
      operand->layout = {};
    }
  }
  // These only restate the sizes, which are about to change.
  std::erase_if(seed.arguments, [](const Argument& argument) {
    return restates_sizes(
        argument.name, !std::holds_alternative<c10::IValue>(argument.value));
  });
  Call loose = seed;
  // An internal op's operands may have to fit each other, as a result and its
  // input do.
  for (const Slot& slot : checks_its_arguments(target.traits)
           ? slots_of(loose)
           : std::vector<Slot>()) {
    loosen(*slot.in(loose), role_of(loose, slot, target.traits), target.traits);
  }
  if (probe(loose, target)) {
    return loose;
  }
  return probe(seed, target) ? std::optional(seed) : std::nullopt;
}

std::string grouping_of(const Call& call, std::int64_t groups) {
  const auto& sizes = operands_of(call).at(0)->sizes;
  if (groups == 1) {
    return "none";
  }
  return sizes.size() > 1 && sizes[1] == groups ? "each channel" : "some";
}

// The things that send a call down another path.
std::vector<std::string> features_of(const Call& call) {
  std::vector<std::string> features{""};
  for (const Argument& argument : call.arguments) {
    std::string kind;
    if (const auto* operand = std::get_if<Operand>(&argument.value)) {
      kind = fmt::format(
          "{}{}", operand->sizes.size(), short_name(operand->dtype));
    } else if (const auto* list = std::get_if<OperandList>(&argument.value)) {
      for (const auto& member : *list) {
        kind += member
            ? fmt::format(
                  "{}{},", member->sizes.size(), short_name(member->dtype))
            : ",";
      }
    } else if (
        const auto& value = std::get<c10::IValue>(argument.value);
        value.isList()) {
      kind = fmt::format("[{}]", value.toListRef().size());
    } else if (
        value.isBool() || value.isString() || names_a_choice(argument.name)) {
      kind = c10::str(value);
    } else if (argument.name.ends_with("groups") && value.isInt()) {
      kind = grouping_of(call, value.toInt());
    }
    features.push_back(argument.name + "=" + kind);
    features[0] += features.back(); // the combination counts too
  }
  return features;
}

// Between 0 and 1. Dims of size 0 or 1 hide most layout bugs, and square shapes
// hide which dims are tied.
double richness_of(const Call& call) {
  double richness = 0.5;
  std::set<std::int64_t> sizes;
  for (const Operand* operand : operands_of(call)) {
    auto elements = c10::multiply_integers(operand->sizes);
    if (elements == 0 || elements > kMostElements) {
      return 0.001;
    }
    richness *=
        std::ranges::count(operand->sizes, 1) > 0 || operand->sizes.empty()
        ? 0.5
        : 1;
    sizes.insert(operand->sizes.begin(), operand->sizes.end());
  }
  // With dropout on, only the distribution of a result can be judged.
  if (const Argument* dropout = find_argument(call, "dropout_p");
      dropout != nullptr &&
      std::get<c10::IValue>(dropout->value) != c10::IValue(0.0)) {
    return 0.001;
  }
  return richness *
      (1 +
       static_cast<double>(
           std::min<std::size_t>(sizes.size(), 4) +
           std::min<std::int64_t>(rank_of(call), 4)) /
           8);
}

// The seeds of the first dtype that has any. The dtype mutator gives the rest.
std::vector<const Call*> of_first_dtype(std::span<const Call> seeds) {
  std::vector<const Call*> found;
  auto rank = [](const Call& call) {
    return std::ranges::find(
               kMpsDtypes, main_dtype(call).value_or(at::kFloat)) -
        kMpsDtypes.begin();
  };
  auto best = rank(*std::ranges::min_element(seeds, {}, rank));
  for (const Call& seed : seeds) {
    if (rank(seed) == best) {
      found.push_back(&seed);
    }
  }
  return found;
}

} // namespace

std::vector<Call> choose_bases(
    std::span<const Call> seeds,
    const Target& target,
    std::size_t count) {
  struct Candidate {
    const Call* seed;
    std::vector<std::string> features;
    double richness;
  };
  std::vector<Candidate> candidates;
  for (const Call* seed :
       seeds.empty() ? std::vector<const Call*>() : of_first_dtype(seeds)) {
    candidates.push_back({seed, features_of(*seed), richness_of(*seed)});
  }
  std::set<std::string> covered;
  auto gain = [&](const Candidate& candidate) {
    auto fresh = std::ranges::count_if(
        candidate.features,
        [&](const auto& feature) { return !covered.contains(feature); });
    return static_cast<double>(fresh) * candidate.richness;
  };
  std::vector<Call> bases;
  while (bases.size() < count && !candidates.empty()) {
    auto best = std::ranges::max_element(candidates, {}, gain);
    if (gain(*best) < (bases.empty() ? 0 : 0.01)) {
      break;
    }
    if (auto base = loosened(*best->seed, target)) {
      covered.insert(best->features.begin(), best->features.end());
      bases.push_back(std::move(*base));
    }
    candidates.erase(best);
  }
  return bases;
}

} // namespace mpsgate::engine
