#ifdef __linux__

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "harness/engine/device/platform.h"

namespace mpsgate::engine {
namespace {

// Calls NVIDIA's driver without its headers. True on success.
template <class... Arguments>
bool call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* function = driver == nullptr ? nullptr : dlsym(driver, name);
  return function != nullptr &&
      reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

} // namespace

std::string os_name() {
  utsname system{};
  uname(&system);
  return fmt::format("{} {}", system.sysname, system.release);
}

std::string processor_name() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    auto colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) {
      return line.substr(colon + 2);
    }
  }
  return "CPU";
}

std::int64_t memory_footprint() {
  // Less the pages of files, since a library that is paged in is no growth.
  std::int64_t reserved = 0;
  std::int64_t resident = 0;
  std::int64_t of_files = 0;
  std::ifstream("/proc/self/statm") >> reserved >> resident >> of_files;
  return (resident - of_files) * getpagesize();
}

// Linux needs only the limit on core files, which workers set to 0.
void silence_crash_reporter() {}

bool is_virtual_mac() {
  return false;
}

bool identify_apple_gpu(Runner& /*runner*/) {
  return false;
}

bool identify_cuda_gpu(int index, Runner& runner) {
  // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR.
  constexpr int kMajor = 75;
  constexpr int kMinor = 76;
  int gpu = 0;
  int major = 0;
  int minor = 0;
  std::array<char, 256> name{};
  bool found = call_driver("cuInit", 0U) &&
      call_driver("cuDeviceGet", &gpu, index) &&
      call_driver("cuDeviceGetName", name.data(), int{name.size()}, gpu) &&
      call_driver("cuDeviceGetAttribute", &major, kMajor, gpu) &&
      call_driver("cuDeviceGetAttribute", &minor, kMinor, gpu);
  if (found) {
    runner.chip = name.data();
    runner.gpu_family = fmt::format("sm_{}{}", major, minor);
  }
  return found;
}

} // namespace mpsgate::engine

#endif
