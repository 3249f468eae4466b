#include "harness/core/paths.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>

namespace mpsgate::core {
namespace {

namespace fs = std::filesystem;

// The program in bin/ or the library in lib/ that holds this function.
fs::path own_file() {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&own_file), &info);
  fs::path file = info.dli_fname;
#ifdef __linux__
  // For a program, glibc gives argv[0], which may be a bare name.
  if (file.extension() != ".so") {
    return fs::read_symlink("/proc/self/exe");
  }
#endif
  return fs::canonical(file);
}

fs::path build_folder() {
  static const fs::path folder = own_file().parent_path().parent_path();
  return folder;
}

// On a Mac this is the user's own, whatever TMPDIR says.
fs::path system_temp_folder(std::error_code& error) {
#ifdef __APPLE__
  std::array<char, 1024> path{};
  if (confstr(_CS_DARWIN_USER_TEMP_DIR, path.data(), path.size()) > 0) {
    return path.data();
  }
#endif
  return fs::temp_directory_path(error);
}

} // namespace

void remove_graph_folders(int pid) {
  std::error_code error;
  const auto prefix = fmt::format("mpsgraph-{}-", pid);
  for (fs::directory_iterator entry(
           system_temp_folder(error) / "com.apple.MetalPerformanceShadersGraph",
           error);
       entry != fs::directory_iterator(); entry.increment(error)) {
    if (entry->path().filename().string().starts_with(prefix)) {
      fs::remove_all(entry->path(), error);
    }
  }
}

fs::path program_path(std::string_view name) {
  return build_folder() / "bin" / name;
}

fs::path library_path(std::string_view name) {
  auto stem = build_folder() / "lib" / fmt::format("lib{}", name);
  // CMake names a module .so everywhere, and a shared library .dylib on macOS.
  auto shared = fs::path(stem).concat(".dylib");
  return fs::exists(shared) ? shared : stem.concat(".so");
}

} // namespace mpsgate::core
