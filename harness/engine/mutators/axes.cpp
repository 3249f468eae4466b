#include "harness/engine/mutators/axes.h"

#include <ATen/ATen.h>

#include <bit>
#include <cmath>

#include "harness/core/text.h"
#include "harness/engine/mutators/mutation.h"

namespace mpsgate::engine {
namespace {

// Among more equal sizes than this, only "alone" and "all together" are tried.
constexpr std::size_t kMostSearched = 7;
constexpr std::size_t kMostAxes = 8;
// Arithmetic costs much less than making and comparing an element.
constexpr double kOperationsPerElement = 24;

} // namespace

bool names_a_size(std::string_view argument) {
  return has_any_of(argument, {"size", "shape"}) ||
      is_one_of(
             argument,
             {"n", "m", "k", "s", "N", "row", "col", "steps", "length",
              "window_length", "bins", "num_samples", "num_classes", "repeats",
              "minlength", "groups", "num_groups"});
}

std::vector<std::int64_t> ints_of(const c10::IValue& value) {
  std::vector<std::int64_t> ints;
  for (const auto& member :
       value.isList() ? value.toListRef() : c10::ArrayRef(value)) {
    if (member.isInt()) {
      ints.push_back(member.toInt());
    }
  }
  return ints;
}

std::vector<std::pair<Site, std::int64_t>> sites_of(
    const Call& call,
    const Traits& traits) {
  std::vector<std::pair<Site, std::int64_t>> sites;
  for (const Slot& slot : slots_of(call)) {
    const auto& sizes = slot.in(call)->sizes;
    for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
      sites.push_back({{slot, dim}, sizes[dim]});
    }
  }
  for (const Argument& argument : call.arguments) {
    const auto* value = std::get_if<c10::IValue>(&argument.value);
    // A polynomial's degree and a matrix's power are not sizes.
    if (value != nullptr && names_a_size(argument.name) && !traits.pointwise &&
        !traits.has(kSolver) && !traits.has(kCountsRepeats)) {
      auto ints = ints_of(*value);
      for (std::size_t i = 0; i < ints.size(); ++i) {
        sites.push_back({{{argument.name}, i, false}, ints[i]});
      }
    }
  }
  std::erase_if(sites, [](const auto& site) { return site.second < 1; });
  return sites;
}

void set_size(Call& call, const Site& site, std::int64_t size) {
  if (site.is_operand) {
    if (Operand* operand = site.slot.in(call);
        operand != nullptr && site.dim < operand->sizes.size()) {
      operand->sizes[site.dim] = size;
    }
    return;
  }
  const auto& value =
      std::get<c10::IValue>(find_argument(call, site.slot.argument)->value);
  if (auto ints = ints_of(value); site.dim < ints.size()) {
    ints[site.dim] = size;
    set_argument(
        call,
        {site.slot.argument,
         value.isList() ? c10::IValue(ints) : c10::IValue(size)});
  }
}

namespace {

void set_size(Call& call, const Axis& axis, std::int64_t size) {
  for (const Site& site : axis.sites) {
    set_size(call, site, size);
  }
  for (const Slot& slot : axis.indices) {
    on(slot, [&](Operand& operand) {
      operand.values = {
          Pattern::kDistinct, 0,
          static_cast<double>(std::max<std::int64_t>(size - 1, 0))};
    })(call);
  }
}

// The subsets of `count` others to try, smallest first, as bit masks.
std::vector<unsigned> subsets_of(std::size_t count) {
  if (count > kMostSearched) {
    return {0, ~0U};
  }
  std::vector<unsigned> subsets(std::size_t{1} << count);
  std::iota(subsets.begin(), subsets.end(), 0);
  std::ranges::stable_sort(
      subsets, {}, [](unsigned mask) { return std::popcount(mask); });
  return subsets;
}

} // namespace

Axes::Axes(const Base& base) : base_(base) {
  find_ties();
  for (Axis& axis : axes_) {
    find_indices(axis);
  }
  find_least();
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    find_growth(axis);
  }
}

void Axes::find_ties() {
  auto left = sites_of(base_.call, base_.target.traits);
  while (!left.empty() && axes_.size() < kMostAxes) {
    auto [first, size] = left.front();
    left.erase(left.begin());
    std::vector<std::size_t> equals;
    for (std::size_t i = 0; i < left.size() && equals.size() < 32; ++i) {
      if (left[i].second == size) {
        equals.push_back(i);
      }
    }
    auto found = [&](unsigned members, std::int64_t unit) {
      Axis axis{{first}, size, unit};
      for (std::size_t i = 0; i < equals.size(); ++i) {
        if ((members >> i & 1) != 0) {
          axis.sites.push_back(left[equals[i]].first);
        }
      }
      if (!probe(
              base_.with(
                  [&](Call& call) { set_size(call, axis, size + unit); }),
              base_.target)) {
        return false;
      }
      for (std::size_t i = equals.size(); i-- > 0;) {
        if ((members >> i & 1) != 0) {
          left.erase(left.begin() + static_cast<std::ptrdiff_t>(equals[i]));
        }
      }
      axes_.push_back(std::move(axis));
      return true;
    };
    auto subsets = subsets_of(equals.size());
    // Channels that are split into groups grow only in multiples.
    for (std::int64_t unit : std::set{std::int64_t{1}, size}) {
      if (std::ranges::any_of(subsets, [&](unsigned members) {
            return found(members, unit);
          })) {
        break;
      }
    }
  }
}

// An index points along an axis if it may reach that axis's new end, and no
// further.
void Axes::find_indices(Axis& axis) const {
  for (const Slot& slot :
       slots_with(Role::kIndex, base_.call, base_.target.traits)) {
    constexpr std::int64_t kGrowth = 23;
    std::int64_t size = axis.size + kGrowth * axis.unit;
    auto accepts = [&](std::int64_t index) {
      return probe(
                 base_.with([&](Call& call) {
                   set_size(call, axis, size);
                   slot.in(call)->values = {
                       .low = static_cast<double>(index),
                       .high = static_cast<double>(index)};
                 }),
                 base_.target)
          .has_value();
    };
    if (accepts(size - 1) && !accepts(size)) {
      axis.indices.push_back(slot);
    }
  }
}

void Axes::find_least() {
  Shape shape = as_in_base();
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    for (std::int64_t size = axes_[i].unit;
         size < std::min<std::int64_t>(axes_[i].size, 4); ++size) {
      Shape smaller = shape;
      smaller[i] = size;
      if (probe(base_.with(resize(smaller)), base_.target)) {
        shape = smaller;
        break;
      }
    }
    axes_[i].least = shape[i];
  }
  least_result_ = static_cast<double>(std::max<std::int64_t>(
      probe(base_.with(resize(shape)), base_.target).value_or(1), 1));
}

void Axes::find_growth(std::size_t index) {
  Axis& axis = axes_[index];
  std::int64_t size = std::max<std::int64_t>(axis.least + 8, 12);
  auto result_at = [&](std::int64_t at) {
    return probe(base_.with(resize(with(least(), index, at))), base_.target);
  };
  // A kernel cannot outgrow its input, nor k the dim that topk picks from.
  auto large = result_at(2 * size);
  for (std::size_t other = 0; !large && other < axes_.size(); ++other) {
    axis.needs = other;
    large = other == index ? std::nullopt : result_at(2 * size);
  }
  auto small = large ? result_at(size) : std::nullopt;
  if (!small) {
    axis.needs.reset();
    axis.can_grow = false;
    return;
  }
  double ratio =
      static_cast<double>(*large + 1) / static_cast<double>(*small + 1);
  axis.result_power = static_cast<int>(
      std::max(std::ceil(std::log2(ratio) - 0.35), ratio > 1.01 ? 1.0 : 0.0));
  for (const Site& site : axis.sites) {
    auto uses = std::ranges::count_if(axis.sites, [&](const Site& other) {
      return other.slot.argument == site.slot.argument &&
          other.slot.member == site.slot.member;
    });
    axis.work_power = std::max(axis.work_power, static_cast<int>(uses));
    axis.slowness = std::max(
        axis.slowness,
        slowness_along(base_.target.traits, site.slot.argument, site.dim));
  }
  // These compare or eliminate each row against every other.
  const Traits& traits = base_.target.traits;
  const Site& first = axis.sites[0];
  if (traits.has(kSolver)
          ? first.dim + 2 >= first.slot.in(base_.call)->sizes.size()
          : traits.has(kQuadratic)) {
    ++axis.work_power;
  }
}

Shape Axes::as_in_base() const {
  Shape shape;
  std::ranges::transform(axes_, std::back_inserter(shape), &Axis::size);
  return shape;
}

Shape Axes::least() const {
  Shape shape;
  std::ranges::transform(axes_, std::back_inserter(shape), &Axis::least);
  return shape;
}

Shape Axes::with(Shape shape, std::size_t axis, std::int64_t size) const {
  auto rounded = [&](std::size_t which, std::int64_t wanted) {
    auto unit = axes_[which].unit;
    return (wanted + unit - 1) / unit * unit;
  };
  shape[axis] = rounded(axis, size);
  if (auto other = axes_[axis].needs) {
    shape[*other] = std::max(shape[*other], rounded(*other, shape[axis] + 2));
  }
  return shape;
}

double Axes::cost(const Shape& shape) const {
  double inputs = 0;
  Call call = base_.with(resize(shape));
  for (const Operand* operand : operands_of(call)) {
    double elements = 1;
    for (auto size : operand->sizes) {
      elements *= static_cast<double>(size);
    }
    inputs = std::max(inputs, elements);
  }
  double result = least_result_;
  double work = 1;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    auto size = static_cast<double>(std::max<std::int64_t>(shape[i], 1));
    result *= std::pow(
        std::max(size / static_cast<double>(axes_[i].least), 1.0),
        axes_[i].result_power);
    work *= std::pow(size, axes_[i].work_power);
    inputs = std::max(inputs, size * axes_[i].slowness);
  }

  double slowness = slowness_of(base_.target.traits);
  // A solver is slow on many small matrices, and not on one large one.
  return std::max(
      std::max(inputs, result) * slowness,
      work / kOperationsPerElement *
          (base_.target.traits.has(kSolver) ? 1 : slowness));
}

Mutation Axes::resize(const Shape& shape) const {
  return [this, shape](Call& call) {
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      if (shape[i] != axes_[i].size) {
        set_size(call, axes_[i], shape[i]);
      }
    }
  };
}

} // namespace mpsgate::engine
