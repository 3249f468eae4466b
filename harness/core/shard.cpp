#include "harness/core/shard.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace mpsgate::core {

std::uint64_t stable_hash(std::string_view text) {
  return XXH3_64bits(text.data(), text.size());
}

int shard_of(std::string_view key, int count) {
  return static_cast<int>(stable_hash(key) % count) + 1;
}

bool in_shard(std::string_view key, Shard shard) {
  return shard_of(key, shard.count) == shard.index;
}

} // namespace mpsgate::core
