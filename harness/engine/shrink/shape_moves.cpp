#include <ATen/ATen.h>
#include <fmt/format.h>

#include <map>

#include "harness/engine/mutators/axes.h"
#include "harness/engine/mutators/mutation.h"
#include "harness/engine/shrink/moves.h"

namespace mpsgate::engine::shrinking {
namespace {

// Among more equal sizes than this, only "all together" and "alone" are tried.
constexpr std::size_t kMostCombined = 6;

// Folding keeps the number of elements, by growing a neighbouring dim.
void drop_dim(Operand& operand, std::int64_t dim, bool fold) {
  auto rank = std::ssize(operand.sizes);
  if (dim < 0 || dim >= rank || rank < 2) {
    return;
  }
  operand.sizes[dim + 1 < rank ? dim + 1 : dim - 1] *=
      fold ? operand.sizes[dim] : 1;
  operand.sizes.erase(operand.sizes.begin() + dim);
  Layout& layout = operand.layout;
  if (std::ssize(layout.strides) == rank) {
    layout.strides.erase(layout.strides.begin() + dim);
  }
  layout.dim -= layout.dim > dim || layout.dim == rank - 1 ? 1 : 0;
}

// Keeps dim arguments on the dims that they named, and sizes one per dim.
void renumber_arguments(Call& call, std::int64_t dim, std::int64_t rank) {
  auto renumbered = [&](std::int64_t old) {
    return old > dim || old == rank - 1 ? old - 1 : old;
  };
  for (Argument& argument : call.arguments) {
    auto* value = std::get_if<c10::IValue>(&argument.value);
    bool names_dims = names_a_dim(argument.name);
    if (value != nullptr && value->isInt() && names_dims) {
      *value = renumbered(value->toInt());
    } else if (
        value != nullptr && value->isList() &&
        (names_dims || names_a_size(argument.name))) {
      auto ints = ints_of(*value);
      if (names_dims) {
        if (ints.size() > 1) {
          std::erase(ints, dim);
        }
        std::ranges::transform(ints, ints.begin(), renumbered);
      } else if (std::ssize(ints) == rank) {
        ints.erase(ints.begin() + dim);
      }
      *value = ints;
    }
  }
}

// Lower ranks lose the dim too if they are `broadcast` against the highest.
Mutation
without_dim(std::int64_t dim, std::int64_t rank, bool broadcast, bool fold) {
  return [=](Call& call) {
    for (Operand* operand : operands_of(call)) {
      auto missing = rank - std::ssize(operand->sizes);
      if (missing == 0 || broadcast) {
        drop_dim(*operand, dim - missing, fold);
      }
    }
    renumber_arguments(call, dim, rank);
    auto& result_dim = call.result_layout.dim;
    result_dim -= result_dim > dim || result_dim == rank - 1 ? 1 : 0;
  };
}

// "Transposed" already says "has two dims".
std::int64_t implied_rank(const Layout& layout) {
  switch (layout.arrangement) {
    case Arrangement::kContiguous:
    case Arrangement::kStepped:
      return 1;
    case Arrangement::kChannelsLast:
    case Arrangement::kChannelSlice:
      return 4;
    default:
      return 2;
  }
}

void add_drops(const Call& now, Moves& moves) {
  auto rank = rank_of(now);
  auto implied = implied_rank(now.result_layout);
  std::string need;
  for (const Slot& slot : own_slots(now)) {
    implied = std::max(implied, implied_rank(slot.in(now)->layout));
    if (need.empty() && std::ssize(slot.in(now)->sizes) == rank) {
      need = fmt::format("{} has {} dims", name_of(slot, now), rank);
    }
  }
  // A factory's rank is that of its `size`.
  if (const auto* size = find_argument(now, "size");
      size != nullptr && operands_of(now).empty()) {
    rank = std::ssize(ints_of(std::get<c10::IValue>(size->value)));
    need = fmt::format("`size` has {} dims", rank);
  }
  for (bool fold : {false, true}) {
    for (std::int64_t dim = 0; rank > 1 && dim < rank; ++dim) {
      moves.push_back(
          {without_dim(dim, rank, true, fold), rank > implied ? need : ""});
      moves.push_back({without_dim(dim, rank, false, fold)});
    }
  }
}

// An index that pointed within the old size must point within the new one.
void fit_indices(
    Call& call,
    const Traits& traits,
    std::int64_t old,
    std::int64_t size) {
  for (const Slot& slot : slots_with(Role::kIndex, call, traits)) {
    Values& values = slot.in(call)->values;
    double high = values.high;
    if (values.pattern == Pattern::kGiven) {
      high = values.data.numel() > 0 ? values.data.max().item<double>() : 0;
    }
    if (high >= static_cast<double>(size) && high < static_cast<double>(old)) {
      values = {Pattern::kDistinct, 0, static_cast<double>(size - 1)};
    }
  }
}

std::string place_of(const Site& site, const Call& call) {
  if (!site.is_operand) {
    return fmt::format(" in `{}`", site.slot.argument);
  }
  auto name = name_of(site.slot, call);
  if (site.slot.in(call)->sizes.size() > 1) {
    return fmt::format(" in dim {} of {}", site.dim, name);
  }
  return site.slot.in(call) == operands_of(call).front() ? "" : " in " + name;
}

Quantity size_quantity(
    const std::vector<Site>& sites,
    std::int64_t old,
    const Subject& subject) {
  Quantity quantity{.value = old, .noun = "size"};
  for (const Site& site : sites) {
    quantity.places.push_back(place_of(site, subject.call));
  }
  quantity.set = [sites, old,
                  &traits = subject.target.traits](std::int64_t size) {
    return [=, &traits](Call& call) {
      for (const Site& site : sites) {
        if (site.is_operand || plain_value(call, site.slot.argument)) {
          set_size(call, site, size);
        }
      }
      fit_indices(call, traits, old, size);
    };
  };
  return quantity;
}

// Which equal sizes are tied to each other is not known, so every choice is a
// quantity. The CPU refuses those that break a tie.
std::vector<std::vector<Site>> choices_among(const std::vector<Site>& sites) {
  std::vector<std::vector<Site>> choices;
  if (sites.size() > kMostCombined) {
    choices.push_back(sites);
    for (const Site& site : sites) {
      choices.push_back({site});
    }
    return choices;
  }
  for (unsigned mask = 1; mask < 1U << sites.size(); ++mask) {
    auto& choice = choices.emplace_back();
    for (std::size_t i = 0; i < sites.size(); ++i) {
      if ((mask >> i & 1) != 0) {
        choice.push_back(sites[i]);
      }
    }
  }
  std::ranges::stable_sort(choices, std::greater(), [](const auto& choice) {
    return choice.size();
  });
  return choices;
}

} // namespace

// An internal op trusts its sizes to fit each other, so they stay as they are.
Moves rank_moves(const Subject& subject) {
  const Call& now = subject.call;
  Moves moves;
  if (subject.target.traits.internal) {
    return moves;
  }
  auto fill = [](Operand& operand) {
    std::ranges::replace(operand.sizes, 0, 1);
  };
  add_drops(now, moves);
  for (const Slot& slot : own_slots(now)) {
    const Operand& operand = *slot.in(now);
    auto name = name_of(slot, now);
    if (std::ranges::count(operand.sizes, 0) > 0) {
      moves.push_back(
          {[fill](Call& call) {
             for (Operand* each : operands_of(call)) {
               fill(*each);
             }
           },
           name + " is empty"});
    }
    if (operand.sizes.empty() && operand.place == Place::kDevice) {
      moves.push_back(
          {on(slot, [](Operand& old) { old.sizes = {1}; }),
           name + " is 0-dim"});
    }
    moves.push_back({on(slot, [](Operand& old) { drop_dim(old, 0, false); })});
  }
  return moves;
}

std::vector<Quantity> quantities_of(const Subject& subject) {
  const Call& now = subject.call;
  std::map<std::int64_t, std::vector<Site>, std::greater<>> equals;
  for (const auto& [site, size] : sites_of(now, subject.target.traits)) {
    if (size > 1 && !subject.target.traits.internal &&
        !(site.is_operand && site.slot.in(now)->same_as)) {
      equals[size].push_back(site);
    }
  }
  std::vector<Quantity> quantities;
  for (const auto& [size, sites] : equals) {
    for (const auto& choice : choices_among(sites)) {
      quantities.push_back(size_quantity(choice, size, subject));
    }
  }
  for (const Slot& slot : own_slots(now)) {
    auto set = [slot](std::int64_t offset) {
      return on(slot, [offset](Operand& old) { old.layout.offset = offset; });
    };
    quantities.push_back(
        {slot.in(now)->layout.offset,
         set,
         "offset",
         {" in " + name_of(slot, now)}});
  }
  auto set_result = [](std::int64_t offset) -> Mutation {
    return [offset](Call& call) { call.result_layout.offset = offset; };
  };
  quantities.push_back({now.result_layout.offset, set_result, "offset", {""}});
  return quantities;
}

} // namespace mpsgate::engine::shrinking
