#pragma once

#include <cstdint>

#include "harness/engine/worker/channel.h"

// These touch no device, so the worker that serves them outlives every crash of
// the candidates that it proposes.
namespace mpsgate::engine {

void serve_shrinking(const ShrinkCase& request, std::uint64_t seed, Channel&);

void serve_scripts(const WriteScripts& request, std::uint64_t seed, Channel&);

} // namespace mpsgate::engine
