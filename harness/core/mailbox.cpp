#include "harness/core/mailbox.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace mpsgate::core {
namespace {

// Unmapped memory on both sides of the mailbox, so that a kernel that overruns
// a neighbouring buffer crashes before it reaches other cases' results.
constexpr std::size_t kFenceBytes = 1 << 20;
constexpr std::size_t kReservedBytes = sizeof(Mailbox) + 2 * kFenceBytes;

[[noreturn]] void fail() {
  throw std::system_error(
      errno, std::generic_category(), "cannot share memory with a worker");
}

int open_anonymous_memory() {
#ifdef __linux__
  return memfd_create("mpsgate", MFD_CLOEXEC);
#else
  static std::atomic<unsigned> count;
  auto name = fmt::format("/mpsgate-{}-{}", getpid(), count++);
  int descriptor = shm_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
  if (descriptor >= 0) {
    shm_unlink(name.c_str());
  }
  return descriptor;
#endif
}

} // namespace

int Mailbox::create() {
  int descriptor = open_anonymous_memory();
  if (descriptor < 0 || ftruncate(descriptor, sizeof(Mailbox)) != 0) {
    fail();
  }
  return descriptor;
}

Mailbox* Mailbox::map(int descriptor) {
  void* reserved =
      mmap(nullptr, kReservedBytes, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (reserved == MAP_FAILED) {
    fail();
  }
  void* memory = mmap(
      static_cast<char*>(reserved) + kFenceBytes, sizeof(Mailbox),
      PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor, 0);
  if (memory == MAP_FAILED) {
    fail();
  }
  return static_cast<Mailbox*>(memory);
}

void Mailbox::unmap(Mailbox* mailbox) {
  munmap(reinterpret_cast<char*>(mailbox) - kFenceBytes, kReservedBytes);
}

std::size_t Mailbox::write(std::string_view bytes) {
  auto end = written_.load(std::memory_order_relaxed);
  auto used = end - taken_.load(std::memory_order_acquire);
  auto size = std::min<std::size_t>(bytes.size(), kCapacity - used);
  auto first = std::min<std::size_t>(size, kCapacity - end % kCapacity);
  std::memcpy(ring_.data() + end % kCapacity, bytes.data(), first);
  std::memcpy(ring_.data(), bytes.data() + first, size - first);
  written_.store(end + size, std::memory_order_release);
  return size;
}

void Mailbox::read(std::string& bytes) {
  auto begin = taken_.load(std::memory_order_relaxed);
  // Bounded, because a wild write in the worker can reach these counters.
  auto size = std::min<std::size_t>(
      written_.load(std::memory_order_acquire) - begin, kCapacity);
  auto first = std::min<std::size_t>(size, kCapacity - begin % kCapacity);
  bytes.append(ring_.data() + begin % kCapacity, first);
  bytes.append(ring_.data(), size - first);
  taken_.store(begin + size, std::memory_order_release);
}

void append_frame(std::string& stream, std::string_view message) {
  std::size_t size = message.size();
  stream.append(reinterpret_cast<const char*>(&size), sizeof size);
  stream += message;
}

std::string& Frames::input() {
  bytes_.erase(0, position_);
  position_ = 0;
  return bytes_;
}

std::optional<std::string_view> Frames::next() {
  auto rest = std::string_view(bytes_).substr(position_);
  std::size_t size = 0;
  if (rest.size() < sizeof size) {
    return std::nullopt;
  }
  std::memcpy(&size, rest.data(), sizeof size);
  if (rest.size() - sizeof size < size) {
    return std::nullopt;
  }
  position_ += sizeof size + size;
  return rest.substr(sizeof size, size);
}

} // namespace mpsgate::core
