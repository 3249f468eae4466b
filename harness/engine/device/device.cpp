#include "harness/engine/device/device.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "fixtures/faults/faults.h"
#include "harness/core/paths.h"
#include "harness/core/setup.h"
#include "harness/core/shard.h"
#include "harness/engine/device/platform.h"

namespace mpsgate::engine {
namespace {

namespace fs = std::filesystem;

// Global, since a backend's later libraries use the symbols of its first.
void* load(const fs::path& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) {
    throw SetupError(fmt::format("cannot load a library: {}", dlerror()));
  }
  return library;
}

c10::Device open_simulator(const std::string& name, Runner& runner) {
  auto path = library_path("mpsgate_simulator");
  if (!fs::exists(path)) {
    throw SetupError("this build has no simulator; it runs only on Linux");
  }
  auto* start = reinterpret_cast<void (*)(const char*)>(
      dlsym(load(path), "mpsgate_simulator_start"));
  auto chip = name == "sim" ? std::string() : name.substr(4);
  try {
    start(chip.c_str());
  } catch (const std::invalid_argument& error) {
    throw SetupError(error.what());
  }
  runner.chip = chip == "m1" ? "Simulated M1" : "Simulated M4";
  runner.gpu_family = chip == "m1" ? "Apple7" : "Apple9";
  return c10::kMPS;
}

c10::Device open_mps(Runner& runner) {
  // The machine is asked too, since a loaded library can pose as mps.
  if (!identify_apple_gpu(runner)) {
    throw DeviceUnavailable("this machine has no Apple GPU");
  }
  if (!at::hasMPS()) {
    throw DeviceUnavailable("this torch has no working MPS backend");
  }
  return c10::kMPS;
}

c10::Device open_cuda(c10::Device device, Runner& runner) {
  Dl_info c10_library{};
  dladdr(reinterpret_cast<void*>(&c10::get_privateuse1_backend), &c10_library);
  auto path =
      fs::path(c10_library.dli_fname).replace_filename("libtorch_cuda.so");
  if (!fs::exists(path)) {
    throw DeviceUnavailable("this torch was built without CUDA");
  }
  load(path);
  if (!at::hasCUDA()) {
    throw DeviceUnavailable("torch finds no CUDA GPU");
  }
  // These trade accuracy for speed, so their results are not float32's.
  auto& options = at::globalContext();
  options.setAllowTF32CuBLAS(false);
  options.setAllowTF32CuDNN(false);
  options.setAllowFP16ReductionCuBLAS(false);
  options.setAllowBF16ReductionCuBLAS(false);
  if (!device.has_index()) {
    device.set_index(0);
  }
  identify_cuda_gpu(device.index(), runner);
  return device;
}

bool has_private_backend() {
  using Empty = at::_ops::empty_memory_format;
  return c10::impl::hasDeviceGuardImpl(c10::kPrivateUse1) ||
      c10::Dispatcher::singleton().hasBackendFallbackForDispatchKey(
          c10::DispatchKey::PrivateUse1) ||
      c10::Dispatcher::singleton()
          .findSchemaOrThrow(Empty::name, Empty::overload_name)
          .hasKernelForDispatchKey(c10::DispatchKey::PrivateUse1);
}

// A backend may register its name and device guard from its Python module,
// which --load does not import.
void complete_private_backend(const std::string& name) {
  if (!c10::is_privateuse1_backend_registered() && name != "privateuseone") {
    c10::register_privateuse1_backend(name);
  }
  if (!c10::impl::hasDeviceGuardImpl(c10::kPrivateUse1)) {
    static const c10::impl::NoOpDeviceGuardImpl<c10::kPrivateUse1> guard;
    static const c10::impl::DeviceGuardImplRegistrar registrar(
        c10::kPrivateUse1, &guard);
  }
}

c10::Device parse_device(const std::string& name) {
  std::vector<std::string> known{"cpu", "cuda", "mps", "sim"};
  auto type = name.substr(0, name.find(':'));
  try {
    if (type == "cpu" || type == "cuda" || type == "mps") {
      return {name};
    }
    if (has_private_backend()) {
      complete_private_backend(type);
      known.push_back(c10::get_privateuse1_backend());
      if (type == known.back() || type == "privateuseone") {
        return {name};
      }
    }
  } catch (const c10::Error&) { // NOLINT(bugprone-empty-catch): named below
  }
  auto error = unknown_name("device", name, known);
  throw has_private_backend()
      ? error
      : SetupError(
            fmt::format(
                "{} (a backend of your own needs --load)", error.what()));
}

c10::Device open(const std::string& name, Runner& runner) {
  if (is_simulator(name)) {
    return open_simulator(name, runner);
  }
  auto device = parse_device(name);
  if (device.is_mps()) {
    return open_mps(runner);
  }
  if (device.is_cuda()) {
    return open_cuda(device, runner);
  }
  runner.chip =
      device.is_cpu() ? processor_name() : c10::get_privateuse1_backend();
  return device.is_cpu() ? c10::Device(c10::kCPU) : device;
}

// For Runner::build: from the files of torch, this engine and those libraries.
std::string describe_build(std::vector<std::string> libraries) {
  for (const void* symbol :
       {reinterpret_cast<const void*>(&describe_host),
        reinterpret_cast<const void*>(&at::get_num_threads)}) {
    Dl_info library{};
    dladdr(symbol, &library);
    libraries.emplace_back(library.dli_fname);
  }
  if (const char* backend = std::getenv("MPSGATE_BACKEND")) {
    libraries.emplace_back(backend);
  }
  std::string facts;
  for (const auto& path : libraries) {
    std::error_code absent;
    facts += fmt::format(
        "{} {} ", fs::file_size(path, absent),
        static_cast<std::int64_t>(
            fs::last_write_time(path, absent).time_since_epoch().count()));
  }
  return fmt::format("{:016x}", stable_hash(facts));
}

} // namespace

Context set_up(const Setup& setup) {
  if (setup.cpu_threads > 0) {
    at::set_num_threads(setup.cpu_threads);
  }
  load_libraries(setup.libraries);
  auto context = setup.device.empty() ? Context{.runner = describe_host({})}
                                      : open_device(setup.device);
  context.runner.build = describe_build(setup.libraries);
  context.seed = setup.plan.seed;
  context.allowed = setup.allowed;
  context.send_invalid_calls =
      setup.send_invalid_calls.value_or(context.send_invalid_calls);
  if (!setup.device.empty() && !setup.faults.empty()) {
    switch_faults(setup.faults, context.device);
  }
  return context;
}

void switch_faults(const std::vector<std::string>& faults, c10::Device device) {
  mpsgate_faults_disable();
  if (faults.empty()) {
    return;
  }
  auto names = fmt::to_string(fmt::join(faults, ","));
  auto type = c10::DeviceTypeName(device.type(), /*lower_case=*/true);
  if (const char* problem =
          mpsgate_faults_enable(names.c_str(), type.c_str())) {
    throw SetupError(problem);
  }
}

void load_libraries(const std::vector<std::string>& paths) {
  for (const auto& path : paths) {
    // dlopen does not look for a bare name in the current folder.
    load(fs::exists(path) ? fs::absolute(path) : fs::path(path));
  }
}

Runner describe_host(const std::string& device_name) {
  Runner runner;
  runner.device = device_name;
  runner.os = os_name();
  runner.torch = MPSGATE_TORCH_VERSION;
  runner.is_virtual = is_virtual_mac();
  runner.simulated = is_simulator(device_name);
  const char* source = std::getenv("MPSGATE_SOURCE");
  if (runner.simulated && source != nullptr) {
    const char* macos = std::getenv("MPSGATE_MACOS");
    runner.source = source;
    runner.os = fmt::format("macOS {}.7", macos != nullptr ? macos : "15");
  }
  return runner;
}

Context open_device(const std::string& name) {
  Context context;
  context.runner = describe_host(name);
  try {
    context.device = probe(open(name, context.runner));
  } catch (const c10::Error& error) {
    throw DeviceUnavailable(error.what_without_backtrace());
  }
  // On CUDA an invalid index ends in a device-side assert, which breaks the
  // context for every later case. On a Mac it may write over other memory, and
  // thousands of other invalid calls abort.
  context.send_invalid_calls = context.runner.simulated ||
      !(context.device.is_cuda() || context.device.is_mps());
  return context;
}

void synchronize(c10::Device device) {
  if (device.is_cuda()) {
    c10::impl::getDeviceGuardImpl(c10::kCUDA)
        ->synchronizeDevice(device.index());
  } else if (device.is_mps()) {
    at::detail::getMPSHooks().deviceSynchronize();
  }
}

bool device_works(c10::Device device) {
  try {
    synchronize(device);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void start_queued_work(c10::Device device) {
  if (device.is_mps()) {
    at::detail::getMPSHooks().commitStream();
  }
}

} // namespace mpsgate::engine
