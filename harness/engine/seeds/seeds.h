#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/core/setup.h"
#include "harness/engine/calls/call.h"
#include "harness/engine/calls/target.h"

namespace mpsgate::engine {

// The aten base names that have seed calls, sorted.
std::vector<std::string> seeded_ops();

// One op's seed calls, by overload: those recorded from OpInfo, those written
// out for what it misses, and those derived for the overloads still left.
std::map<std::string, std::vector<Call>> seeds_of(const std::string& op);

// The seed cache: the calls recorded from one torch version, in one file per
// op, so that checking one op reads one file.

void write_seeds(
    const std::filesystem::path& folder,
    const std::string& op,
    const std::vector<Call>& calls);

// For an aten base name. Empty if nothing was recorded for it. Throws
// std::runtime_error if the cache is missing or damaged.
std::vector<Call> read_seeds(const std::string& op);

// The same, from a file's bytes.
std::vector<Call> decode_seeds(std::string_view bytes);

struct SeedIndex {
  std::vector<std::string> ops; // base names that have a file
  std::vector<std::string> mps_overloads; // that have an MPS kernel
  std::vector<std::string> sparse_overloads; // that have a SparseMPS kernel
  std::vector<std::string> in_backward; // overloads that autograd called
};

const SeedIndex& seed_index();

// A call of `target` that the CPU accepts, adapted from one of its sibling
// overloads' calls or, failing that, made from its schema alone.
std::optional<Call> derive_seed(
    const Target& target,
    std::span<const Call> siblings);

// The case ids of seed calls for what OpInfo has no samples of.
const std::vector<std::string>& written_seeds();

// For `copy_` and `_to_copy`: copies to, from and on the device, with casts and
// every layout on both sides. Empty for any other overload.
std::vector<Call> transfers_through(
    const std::string& overload,
    const Plan& plan);

} // namespace mpsgate::engine
