// Records which basic blocks of the backend run, for each op or test. clang
// calls it under -fsanitize-coverage. Each record is a file in the folder that
// MPSGATE_COVERAGE names, mapped into memory so that it survives a crash.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

const char* const folder = std::getenv("MPSGATE_COVERAGE");
const std::uint32_t* first_guard = nullptr;
std::size_t bytes = 0;
std::uint8_t* bits = nullptr; // one for each block

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

void mpsgate_cases_begin(const char* owner) {
  if (folder == nullptr || bytes == 0) {
    return;
  }
  const auto path = std::string(folder) + "/" + owner + ".bits";
  const int file = open(path.c_str(), O_RDWR | O_CREAT, 0644);
  if (file < 0 || ftruncate(file, static_cast<off_t>(bytes)) != 0) {
    std::abort();
  }
  // At the same address, since another thread may be writing.
  bits = static_cast<std::uint8_t*>(mmap(
      bits, bytes, PROT_READ | PROT_WRITE,
      MAP_SHARED | (bits != nullptr ? MAP_FIXED : 0), file, 0));
  close(file);
}

void __sanitizer_cov_trace_pc_guard_init(
    const std::uint32_t* first,
    const std::uint32_t* end) {
  if (first_guard == nullptr) {
    first_guard = first;
    bytes = (end - first + 7) / 8;
    mpsgate_cases_begin("start-up");
  }
}

// The table has two words for each block. The first is its address.
void __sanitizer_cov_pcs_init(
    const std::uintptr_t* table,
    const std::uintptr_t* end) {
  if (folder == nullptr ||
      std::filesystem::exists(folder + std::string("/blocks"))) {
    return;
  }
  Dl_info library{};
  dladdr(table, &library);
  const auto draft = folder + ("/blocks." + std::to_string(getpid()));
  std::ofstream file(draft);
  for (; table < end; table += 2) {
    file << *table - reinterpret_cast<std::uintptr_t>(library.dli_fbase)
         << '\n';
  }
  file.close();
  std::filesystem::rename(draft, folder + std::string("/blocks"));
}

void __sanitizer_cov_trace_pc_guard(const std::uint32_t* guard) {
  const std::size_t block = guard - first_guard;
  const std::uint8_t bit = 1U << block % 8;
  if (bits != nullptr && (bits[block / 8] & bit) == 0) {
    std::atomic_ref(bits[block / 8]) |= bit;
  }
}
}
// NOLINTEND(bugprone-reserved-identifier)
