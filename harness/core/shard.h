#pragma once

#include <cstdint>
#include <string_view>

namespace mpsgate::core {

// Shard `index` of `count`, counted from 1.
struct Shard {
  int index = 1;
  int count = 1;
};

inline constexpr int kMaxShards = 4096;

// The same on every machine and in every release: shards depend on it.
std::uint64_t stable_hash(std::string_view text);

// The index of the shard that `key` belongs to, counted from 1.
int shard_of(std::string_view key, int count);

// Whether `key`, such as a case id, belongs to this shard.
bool in_shard(std::string_view key, Shard shard);

constexpr bool is_valid(Shard shard) {
  return shard.index >= 1 && shard.index <= shard.count &&
      shard.count <= kMaxShards;
}

} // namespace mpsgate::core
