#pragma once

#include <c10/util/ArrayRef.h>

#include <cstdint>
#include <vector>

namespace mpsgate::engine {

enum class Arrangement : std::uint8_t {
  kContiguous,
  kTransposed, // dims `dim` and `dim + 1` swapped in memory
  kReversed, // column-major
  kChannelsLast, // dim 1 innermost
  kStepped, // every other element along `dim`
  kSliced, // a slice along `dim` of a longer tensor
  kExpanded, // stride 0 along `dim`
  kStrided, // `strides` as given
  kChannelSlice, // some channels of a channels-last tensor
  kWindow, // a slice along every dim, of a buffer of the same rank
};

// Where a tensor's elements lie in its buffer. Named, so that it still applies
// when the sizes change.
struct Layout {
  Arrangement arrangement = Arrangement::kContiguous;
  std::int64_t dim = 0;
  std::vector<std::int64_t> strides;
  std::int64_t offset = 0;
  bool conj = false;
  bool neg = false;
  bool untracked = false; // as after `.data`: is_view() is false

  bool operator==(const Layout&) const = default;
};

// How much longer than a sliced dim its buffer is.
inline constexpr std::int64_t kSlicePadding = 3;

struct Geometry {
  std::vector<std::int64_t> strides;
  std::int64_t offset = 0;
  // In elements. A plain tensor fills its buffer; any other has guard elements
  // after it.
  std::int64_t buffer_size = 0;
  std::vector<std::int64_t> buffer_shape; // empty for a flat one
};

// An arrangement that names a dim the tensor lacks gives contiguous strides.
Geometry geometry_of(const Layout& layout, c10::IntArrayRef sizes);

} // namespace mpsgate::engine
