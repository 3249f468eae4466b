#pragma once

#include <string_view>

#include "harness/core/text.h"

namespace mpsgate::core {

// Shard `index` of `count`, counted from 1.
struct Shard {
  int index = 1;
  int count = 1;
};

inline constexpr int kMaxShards = 4096;

// The index of the shard that `key` belongs to, counted from 1.
inline int shard_of(std::string_view key, int count) {
  return static_cast<int>(stable_hash(key) % count) + 1;
}

// Whether `key`, such as a case id, belongs to this shard.
inline bool in_shard(std::string_view key, Shard shard) {
  return shard_of(key, shard.count) == shard.index;
}

constexpr bool is_valid(Shard shard) {
  return shard.index >= 1 && shard.index <= shard.count &&
      shard.count <= kMaxShards;
}

} // namespace mpsgate::core
