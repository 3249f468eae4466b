#include "harness/engine/mutators/mutators.h"

#include <cmath>
#include <numeric>

#include "harness/engine/mutators/mutation.h"

namespace mpsgate::engine {
namespace {

// A SIMD group, a threadgroup, a common block, and the two 16-bit limits.
constexpr std::array<std::int64_t, 5> kBoundaries{
    32, 1024, 4096, 1 << 15, 1 << 16};

constexpr std::int64_t kHuge = (1 << 22) + 1;

// The cost that one case may have, in elements.
double budget_of(Level level) {
  return level == Level::kFull ? 1.2e6 : 2.1e5;
}

class Shapes {
 public:
  Shapes(const Axes& axes, double budget) : axes_(axes), budget_(budget) {}

  bool add(const Shape& shape) {
    if (axes_.cost(shape) > budget_) {
      return false;
    }
    if (seen_.insert(shape).second) {
      factor.push_back(axes_.resize(shape));
    }
    return true;
  }

  // Among the base's other sizes if that is cheap, since dims of size 1 hide
  // layouts; else with the others as small as they must be.
  void add_grown(std::size_t axis, std::int64_t size) {
    Shape roomy = axes_.with(axes_.as_in_base(), axis, size);
    if (axes_.cost(roomy) > budget_ / 32 || !add(roomy)) {
      add(widened(axes_.with(axes_.least(), axis, size), axis, {2}));
    }
  }

  // Raises the other axes, last first, to the first width that fits the budget.
  Shape widened(
      Shape shape,
      std::size_t kept,
      std::initializer_list<std::int64_t> widths,
      std::size_t turn = 0) const {
    for (std::size_t step = shape.size(); step-- > 0;) {
      std::size_t axis = (step + turn) % shape.size();
      for (auto width : widths) {
        Shape wider = axes_.with(shape, axis, std::max(width, shape[axis]));
        if (axis != kept && axes_.all()[axis].can_grow &&
            axes_.cost(wider) <= budget_) {
          shape = wider;
          break;
        }
      }
    }
    return shape;
  }

  Factor factor;

 private:
  const Axes& axes_;
  double budget_;
  std::set<Shape> seen_;
};

std::vector<std::size_t> growing(const Axes& axes) {
  std::vector<std::size_t> found;
  for (std::size_t axis = 0; axis < axes.all().size(); ++axis) {
    if (axes.all()[axis].can_grow) {
      found.push_back(axis);
    }
  }
  return found;
}

// Fast paths often need two sizes to be equal, as attention's do its head sizes
// and a matrix kernel its sides. This sets an axis and all that equal it in the
// base.
Shape with_equals(
    const Axes& axes,
    Shape shape,
    std::size_t axis,
    std::int64_t size) {
  for (auto other : growing(axes)) {
    if (axes.all()[other].size == axes.all()[axis].size) {
      shape = axes.with(shape, other, std::max(size, axes.all()[other].least));
    }
  }
  return shape;
}

void add_products(
    Shapes& shapes,
    const Axes& axes,
    std::int64_t boundary,
    std::size_t most,
    Rng& rng) {
  auto side =
      static_cast<std::int64_t>(std::sqrt(static_cast<double>(boundary))) + 1;
  std::vector<Shape> pairs;
  auto candidates = growing(axes);
  for (auto first : candidates) {
    for (auto second : candidates) {
      if (first < second) {
        pairs.push_back(
            axes.with(axes.with(axes.least(), first, side), second, side + 1));
      }
    }
  }
  rng.shuffle(pairs);
  pairs.resize(std::min(pairs.size(), most));
  for (const Shape& shape : pairs) {
    shapes.add(shape);
  }
}

} // namespace

Factor
size_mutations(const Axes& axes, Level level, std::int64_t largest, Rng& rng) {
  bool full = level == Level::kFull;
  Shapes shapes(axes, budget_of(level));
  shapes.add(axes.least());
  for (std::size_t axis = 0; axis < axes.all().size(); ++axis) {
    for (std::int64_t size : {0, 1, 2}) {
      shapes.add(axes.with(axes.as_in_base(), axis, size));
    }
  }
  // Several blocks wide, which is as far as a square matrix gets cheaply.
  for (auto axis : growing(axes)) {
    for (std::int64_t size : {128, 129, 257}) {
      shapes.add(axes.with(axes.least(), axis, size));
    }
  }
  for (auto boundary : kBoundaries) {
    if (boundary >= largest) {
      break;
    }
    bool small = boundary <= 1024;
    for (auto axis : growing(axes)) {
      // Whatever breaks just past 2^15 or at 2^16 is still broken just past
      // 2^16.
      for (std::int64_t size = boundary - 1; size <= boundary + 1; ++size) {
        if (full || small || size == boundary + (boundary == 1 << 15 ? 0 : 1)) {
          shapes.add(axes.with(axes.least(), axis, size));
        }
        if (size > boundary
                ? full || boundary <= 4096
                : size == boundary && (small || (full && boundary == 4096))) {
          Shape narrow = axes.with(axes.least(), axis, size);
          Shapes modest(
              axes,
              std::min(
                  budget_of(level),
                  static_cast<double>(size) * (full ? 256 : 40) + 16384));
          shapes.add(modest.widened(
              narrow, axis, {size > boundary ? 67 : 64, 33, 9, 3},
              rng.below(narrow.size())));
        }
      }
    }
    if (boundary > 32 && (full || boundary != 1 << 15)) {
      add_products(shapes, axes, boundary, full || small ? 15 : 4, rng);
    }
  }
  return shapes.factor;
}

Factor key_size_mutations(const Axes& axes, Level level, std::int64_t largest) {
  Shapes shapes(axes, budget_of(Level::kQuick));
  for (std::size_t axis = 0; axis < axes.all().size(); ++axis) {
    shapes.add(axes.with(axes.as_in_base(), axis, 0));
    shapes.add(axes.with(axes.as_in_base(), axis, 1));
  }
  for (auto axis : growing(axes)) {
    if (Shape equal = with_equals(axes, axes.as_in_base(), axis, 64);
        largest >= 64 && equal != axes.with(axes.as_in_base(), axis, 64) &&
        axes.cost(equal) <= budget_of(Level::kQuick) / 16) {
      shapes.add(equal);
    }
    // A window costs its size squared, so at 1,025 the other axes stay at 1.
    std::int64_t middle = axes.all()[axis].needs ? 257 : 1025;
    for (std::int64_t size :
         std::array<std::int64_t, 4>{33, 64, middle, 4097}) {
      if (size <= largest &&
          (level == Level::kFull || (size != 64 && size != 4097))) {
        shapes.add_grown(axis, size);
      }
    }
  }
  return shapes.factor;
}

Factor empty_shape_mutations(const Axes& axes) {
  Shapes shapes(axes, budget_of(Level::kQuick));
  for (std::size_t axis = 0; axis < axes.all().size(); ++axis) {
    shapes.add(axes.with(axes.least(), axis, 0));
    shapes.add(axes.with(Shape(axes.all().size(), 1), axis, 0));
    for (std::size_t other = 0; other < axis; ++other) {
      Shape shape = axes.as_in_base();
      shape[axis] = shape[other] = 0;
      shapes.add(shape);
    }
  }
  return shapes.factor;
}

Factor one_long_axis_mutations(const Axes& axes, std::int64_t size) {
  Shapes shapes(axes, budget_of(Level::kQuick));
  for (auto axis : growing(axes)) {
    shapes.add(axes.with(axes.least(), axis, size));
  }
  return shapes.factor;
}

Factor unit_axis_mutations(const Axes& axes) {
  Shapes shapes(axes, budget_of(Level::kQuick));
  for (std::size_t axis = 0; axis < axes.all().size(); ++axis) {
    shapes.add(axes.with(axes.as_in_base(), axis, 1));
  }
  return shapes.factor;
}

Factor fast_path_mutations(const Axes& axes) {
  Shapes shapes(axes, 8e5);
  for (auto wide : growing(axes)) {
    for (auto lengthy : growing(axes)) {
      for (std::int64_t width : {64, 128}) {
        if (wide != lengthy) {
          Shape shape = with_equals(axes, axes.least(), wide, width);
          shapes.add(
              shapes.widened(axes.with(shape, lengthy, 1025), lengthy, {2}));
        }
      }
    }
  }
  return shapes.factor;
}

Factor
tile_mutations(const Axes& axes, Level level, std::size_t count, Rng& rng) {
  static const std::vector<std::int64_t> sizes{
      1,  1,  2,  3,  4,  7,   8,   13,  16,  17,  32,
      40, 64, 64, 65, 96, 128, 129, 256, 257, 512, 1025};
  auto order = growing(axes);
  // The more axes, the more ways to mix them, and the larger a real shape is.
  bool many = order.size() > 4;
  count *= many ? 4 : 1;
  double budget = budget_of(level) / (many ? 3 : 10);
  Shapes shapes(axes, budget);
  for (std::size_t made = 0; made < count && !order.empty(); ++made) {
    Shape shape = axes.least();
    rng.shuffle(order);
    for (auto axis : order) {
      auto size = std::max(rng.pick(sizes), axes.all()[axis].least);
      Shape wider = made % 2 == 0
          ? with_equals(axes, shape, axis, size)
          : axes.with(shape, axis, std::max(size, shape[axis]));
      shape = axes.cost(wider) <= budget ? wider : shape;
    }
    shapes.add(shape);
  }
  return shapes.factor;
}

std::optional<Call> scaled_down(const Base& base) {
  constexpr std::int64_t kLarge = 1 << 14;
  if (most_elements_of(base.call) <= kLarge) {
    return std::nullopt;
  }
  Axes axes(base);
  Shape shape = axes.as_in_base();
  for (std::int64_t most : {33, 9, 3}) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      // Unequal sizes, so that a swap of two dims shows.
      Shape smaller =
          axes.with(shape, axis, most + static_cast<std::int64_t>(axis));
      if (smaller[axis] < shape[axis] &&
          probe(base.with(axes.resize(smaller)), base.target)) {
        shape = smaller;
      }
    }
    if (most_elements_of(base.with(axes.resize(shape))) <= kLarge) {
      break;
    }
  }
  return shape == axes.as_in_base()
      ? std::nullopt
      : std::optional(base.with(axes.resize(shape)));
}

Factor past_float_range_mutation(const Axes& axes) {
  constexpr std::int64_t kLong = (1 << 24) + 3;
  Shapes shapes(axes, 4.0 * kLong);
  if (auto candidates = growing(axes); !candidates.empty()) {
    shapes.add(axes.with(axes.least(), candidates.back(), kLong));
  }
  return shapes.factor;
}

Factor many_columns_mutation(const Axes& axes) {
  Shapes shapes(axes, 6.0 * kHuge);
  if (auto candidates = growing(axes); candidates.size() > 1) {
    shapes.add(axes.with(
        axes.with(axes.least(), candidates.front(), 2), candidates.back(),
        kHuge));
  }
  return shapes.factor;
}

Factor huge_size_mutations(const Axes& axes) {
  Shapes longest(axes, 2.1 * kHuge);
  Shapes largest(axes, 0x1p33);
  auto candidates = growing(axes);
  for (auto axis : candidates) {
    longest.add(
        longest.widened(axes.with(axes.least(), axis, kHuge), axis, {2}));
    if (axes.all()[axis].work_power == 3) {
      largest.add(axes.with(axes.least(), axis, 1025));
    }
  }
  if (candidates.size() > 1) {
    largest.add(axes.with(
        axes.with(axes.least(), candidates[0], (1 << 15) + 1), candidates[1],
        (1 << 16) + 1));
  } else if (!candidates.empty()) {
    largest.add(
        axes.with(axes.least(), candidates[0], (std::int64_t{1} << 31) + 1));
  }
  std::ranges::move(largest.factor, std::back_inserter(longest.factor));
  return longest.factor;
}

} // namespace mpsgate::engine
