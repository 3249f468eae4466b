#ifdef __APPLE__

#include <dlfcn.h>
#include <fmt/format.h>
#include <mach/mach.h>
#include <objc/message.h>
#include <objc/runtime.h>
#include <sys/sysctl.h>

#include <array>

#include "harness/engine/device/platform.h"

namespace mpsgate::engine {
namespace {

std::string sysctl_text(const char* name) {
  std::array<char, 256> text{};
  std::size_t size = text.size() - 1;
  sysctlbyname(name, text.data(), &size, nullptr, 0);
  return text.data();
}

// Metal is reached through the Objective-C runtime, so that the engine needs
// neither an Objective-C++ compiler nor Apple's SDK.
template <class Result, class... Arguments>
Result send(id object, const char* selector, Arguments... arguments) {
  auto* method =
      reinterpret_cast<Result (*)(id, SEL, Arguments...)>(objc_msgSend);
  return method(object, sel_registerName(selector), arguments...);
}

// MTLCopyAllDevices is what torch uses. Unlike MTLCreateSystemDefaultDevice, it
// works in a program that does not link CoreGraphics.
id first_gpu() {
  void* metal =
      dlopen("/System/Library/Frameworks/Metal.framework/Metal", RTLD_NOW);
  void* copy_all =
      metal == nullptr ? nullptr : dlsym(metal, "MTLCopyAllDevices");
  if (copy_all == nullptr) {
    return nullptr;
  }
  return send<id>(reinterpret_cast<id (*)()>(copy_all)(), "firstObject");
}

// MTLGPUFamilyAppleN is 1000 + N, and a GPU supports all earlier families too.
std::string gpu_family(id gpu) {
  for (long family = 20; family > 0; --family) {
    if (send<BOOL>(gpu, "supportsFamily:", 1000 + family)) {
      return fmt::format("Apple{}", family);
    }
  }
  return {};
}

} // namespace

std::string os_name() {
  return "macOS " + sysctl_text("kern.osproductversion");
}

std::string processor_name() {
  return sysctl_text("machdep.cpu.brand_string");
}

std::int64_t memory_footprint() {
  task_vm_info_data_t info{};
  mach_msg_type_number_t count = TASK_VM_INFO_COUNT;
  task_info(
      mach_task_self(), TASK_VM_INFO, reinterpret_cast<task_info_t>(&info),
      &count);
  return static_cast<std::int64_t>(info.phys_footprint);
}

void silence_crash_reporter() {
  task_set_exception_ports(
      mach_task_self(), EXC_MASK_CRASH | EXC_MASK_CORPSE_NOTIFY, MACH_PORT_NULL,
      EXCEPTION_DEFAULT, THREAD_STATE_NONE);
}

bool is_virtual_mac() {
  int present = 0;
  std::size_t size = sizeof present;
  sysctlbyname("kern.hv_vmm_present", &present, &size, nullptr, 0);
  return present != 0;
}

bool identify_apple_gpu(Runner& runner) {
  id gpu = first_gpu();
  if (gpu == nullptr) {
    return false;
  }
  // "Apple M1", or "Apple Paravirtual device": a guest does not verify its
  // host.
  runner.chip = send<const char*>(send<id>(gpu, "name"), "UTF8String");
  runner.gpu_family = gpu_family(gpu);
  runner.is_virtual |= runner.chip.find("Paravirtual") != std::string::npos;
  return true;
}

bool identify_cuda_gpu(int /*index*/, Runner& /*runner*/) {
  return false;
}

} // namespace mpsgate::engine

#endif
