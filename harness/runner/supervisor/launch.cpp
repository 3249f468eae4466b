#include "harness/runner/supervisor/launch.h"

#include <fmt/format.h>

#include <map>

#include "harness/core/paths.h"

extern char** environ; // NOLINT(readability-redundant-declaration): macOS

namespace mpsgate::runner {

// The Python of the torch under test. Each torch's build defines it.
extern const char* const kDefaultPython;

std::map<std::string, std::string> child_environment() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view text = *entry;
    if (auto equals = text.find('='); equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  // torch reads this once, as it loads. With it, the CPU would check itself.
  variables.erase("PYTORCH_ENABLE_MPS_FALLBACK");
  variables.emplace("MPSGATE_PYTHON", kDefaultPython);
  return variables;
}

std::vector<std::string> environment_of(
    const std::map<std::string, std::string>& variables) {
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) {
    entries.push_back(fmt::format("{}={}", name, value));
  }
  return entries;
}

Command worker_command(const Setup& setup, Host host) {
  auto variables = child_environment();
  for (const char* name :
       {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS"}) {
    variables[name] = "1";
  }
  // torch allows one accelerator, and the simulator must be it.
  if (is_simulator(setup.device)) {
    variables["CUDA_VISIBLE_DEVICES"] = "";
  }
  if (!setup.macos.empty()) {
    variables["MPSGATE_MACOS"] = setup.macos;
  }
  if (setup.cpu_kernels) {
    variables.erase("MPSGATE_BACKEND");
    variables.erase("MPSGATE_SOURCE");
  }
  if (setup.validate_metal) {
    variables["MTL_DEBUG_LAYER"] = "1";
    variables["MTL_SHADER_VALIDATION"] = "1";
    variables["MTL_SHADER_VALIDATION_REPORT_TO_STDERR"] = "1";
  }
  variables["PYTHONUNBUFFERED"] = "1";
  // glibc would give each large tensor's pages back, and fault them in again.
  variables.emplace("MALLOC_MMAP_THRESHOLD_", "33554432");
  variables.emplace("MALLOC_TRIM_THRESHOLD_", "268435456");
  variables.emplace("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1");

  if (host == Host::kPython) {
    return {
        {variables["MPSGATE_PYTHON"], "-m", "mpsgate.worker"},
        environment_of(variables)};
  }
  return {{program_path("mpsgate-worker")}, environment_of(variables)};
}

} // namespace mpsgate::runner
