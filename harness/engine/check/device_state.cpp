#include "harness/engine/check/check.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/detail/MPSHooksInterface.h>

#include <map>

#ifdef __APPLE__
#include <malloc/malloc.h>
#else
#include <dlfcn.h>
#endif

namespace mpsgate::engine {
namespace {

std::int64_t heap_in_use() {
#ifdef __APPLE__
  return static_cast<std::int64_t>(mstats().bytes_used);
#else
  // glibc's mallinfo2, which is newer than the oldest glibc that we build for.
  struct Totals {
    std::size_t unused[4], mapped, also_unused[2], allocated, rest[2];
  };
  static auto* const totals_now =
      reinterpret_cast<Totals (*)()>(dlsym(RTLD_DEFAULT, "mallinfo2"));
  auto totals = totals_now != nullptr ? totals_now() : Totals{};
  return static_cast<std::int64_t>(totals.mapped + totals.allocated);
#endif
}

void seed_generator(c10::Device device, std::uint64_t seed) {
  auto generator = at::globalContext().defaultGenerator(device);
  std::scoped_lock lock(generator.mutex());
  generator.set_current_seed(seed);
}

} // namespace

bool seed_generators(c10::Device device, std::uint64_t seed) {
  seed_generator(c10::kCPU, seed);
  try {
    seed_generator(device, seed);
    return true;
  } catch (const c10::Error&) {
    return false;
  }
}

bool cpu_generator_used() {
  auto state = at::check_generator<at::CPUGeneratorImpl>(
                   at::detail::getDefaultCPUGenerator())
                   ->engine()
                   .data();
  return state.left_ != 1 || state.next_ != 0;
}

std::int64_t bytes_in_use(c10::Device device) {
  // A read-back waits for queued work, which holds memory too.
  at::zeros({1}, device).cpu();
  auto held = device.is_mps()
      ? at::detail::getMPSHooks().getDriverAllocatedMemory()
      : 0;
  return static_cast<std::int64_t>(held) + heap_in_use();
}

bool sees_memory_of(c10::Device device) {
  constexpr std::int64_t kBytes = 1 << 20;
  // Its allocator reports, but may hand out a block that it holds already.
  if (device.is_mps()) {
    return true;
  }
  thread_local std::map<c10::DeviceType, bool> seen;
  auto [entry, is_new] = seen.try_emplace(device.type());
  if (is_new) {
    auto before = bytes_in_use(device);
    auto block =
        at::empty({kBytes}, at::TensorOptions(device).dtype(at::kByte));
    entry->second = bytes_in_use(device) - before > kBytes / 2;
  }
  return entry->second;
}

} // namespace mpsgate::engine
