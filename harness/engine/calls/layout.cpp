#include "harness/engine/calls/layout.h"

#include <algorithm>
#include <numeric>

namespace mpsgate::engine {
namespace {

// Wide enough to catch a vector store that runs past the view.
constexpr std::int64_t kGuardElements = 16;
// Odd, so that the rows of a slice lose their alignment.

// Dims from outermost to innermost in memory.
std::vector<std::int64_t> memory_order(
    const Layout& layout,
    std::int64_t rank) {
  std::vector<std::int64_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (layout.arrangement == Arrangement::kTransposed && layout.dim + 1 < rank) {
    std::swap(order[layout.dim], order[layout.dim + 1]);
  } else if (layout.arrangement == Arrangement::kReversed) {
    std::ranges::reverse(order);
  } else if (
      (layout.arrangement == Arrangement::kChannelsLast ||
       layout.arrangement == Arrangement::kChannelSlice) &&
      rank > 2) {
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  }
  return order;
}

// What the layout does along one dim.
Arrangement arrangement_along(const Layout& layout, std::int64_t dim) {
  if (layout.arrangement == Arrangement::kWindow ||
      (layout.arrangement == Arrangement::kChannelSlice && dim == 1)) {
    return Arrangement::kSliced;
  }
  return dim == layout.dim ? layout.arrangement : Arrangement::kContiguous;
}

std::vector<std::int64_t> strides_of(
    const Layout& layout,
    c10::IntArrayRef sizes) {
  if (layout.arrangement == Arrangement::kStrided &&
      layout.strides.size() == sizes.size()) {
    return layout.strides;
  }
  std::vector<std::int64_t> strides(sizes.size());
  auto order = memory_order(layout, std::ssize(sizes));
  std::int64_t step = 1;
  for (auto dim = order.rbegin(); dim != order.rend(); ++dim) {
    auto here = arrangement_along(layout, *dim);
    if (here == Arrangement::kExpanded) {
      continue;
    }
    step *= here == Arrangement::kStepped ? 2 : 1;
    strides[*dim] = step;
    step *= std::max<std::int64_t>(sizes[*dim], 1) +
        (here == Arrangement::kSliced ? kSlicePadding : 0);
  }
  return strides;
}

} // namespace

Geometry geometry_of(const Layout& layout, c10::IntArrayRef sizes) {
  Geometry geometry{strides_of(layout, sizes), layout.offset};
  std::int64_t span = 1;
  for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
    span += (sizes[dim] - 1) * geometry.strides[dim];
  }
  if (std::ranges::count(sizes, 0) > 0) {
    span = 0;
  }
  bool plain =
      layout.arrangement == Arrangement::kContiguous && layout.offset == 0;
  geometry.buffer_size = layout.offset + span + (plain ? 0 : kGuardElements);
  if (layout.arrangement == Arrangement::kWindow && sizes.size() > 1) {
    const auto& strides = geometry.strides;
    auto rows = geometry.buffer_size / strides[0] + 1;
    geometry.buffer_size = rows * strides[0];
    geometry.buffer_shape = {rows};
    for (std::size_t dim = 1; dim < sizes.size(); ++dim) {
      geometry.buffer_shape.push_back(strides[dim - 1] / strides[dim]);
    }
  }
  return geometry;
}

} // namespace mpsgate::engine
