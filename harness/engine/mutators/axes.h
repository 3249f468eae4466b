#pragma once

#include "harness/engine/mutators/mutation.h"

namespace mpsgate::engine {

// A place where a size stands: a dim of an operand, an int argument, or a
// member of an int list.
struct Site {
  Slot slot;
  std::size_t dim = 0;
  bool is_operand = true;
};

bool names_a_size(std::string_view argument);

// An int, or the ints in a list.
std::vector<std::int64_t> ints_of(const c10::IValue& value);

// Every site that holds a size above 0, with that size.
std::vector<std::pair<Site, std::int64_t>> sites_of(
    const Call& call,
    const Traits& traits);

void set_size(Call& call, const Site& site, std::int64_t size);

// Sizes that must change together, such as the inner dims of a matrix product.
struct Axis {
  std::vector<Site> sites;
  std::int64_t size = 0; // in the base call
  std::int64_t unit = 1; // its size must be a multiple of this
  std::int64_t least = 1; // while the others are at their least too
  int result_power = 0; // the result grows with this power of it
  int work_power = 1;
  std::optional<std::size_t> needs; // an axis that must grow along with it
  std::vector<Slot> indices; // operands whose values point along it
  bool can_grow = true;
  double slowness = 1; // the cost of one step along it, at the least
};

// A size for each axis.
using Shape = std::vector<std::int64_t>;

// The axes of one call, found by asking the CPU which changes it accepts.
class Axes {
 public:
  explicit Axes(const Base& base);

  const std::vector<Axis>& all() const {
    return axes_;
  }

  Shape as_in_base() const;
  Shape least() const;

  // Sets one axis, rounded up to its unit, and the axis that it needs.
  Shape with(Shape shape, std::size_t axis, std::int64_t size) const;

  // An estimate of the work, in elements touched.
  double cost(const Shape& shape) const;

  Mutation resize(const Shape& shape) const;

 private:
  void find_ties();
  void find_indices(Axis& axis) const;
  void find_least();
  void find_growth(std::size_t axis);

  const Base& base_;
  std::vector<Axis> axes_;
  double least_result_ = 1;
};

} // namespace mpsgate::engine
