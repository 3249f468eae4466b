#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "harness/core/setup.h"

namespace mpsgate::core {

// The descriptors that a worker is started with, after stdin, stdout and
// stderr.
inline constexpr int kSocketFd = 3; // requests in; a byte out wakes the reader
inline constexpr int kMailboxFd = 4;
inline constexpr int kLifelineFd = 5; // closes when the supervisor ends
inline constexpr int kPrintedFd = 6; // stderr's pipe, to see if it holds text

// Memory that a worker shares with the supervisor. Replies go through it, so
// one costs no system call and outlives the worker that wrote it. All zeros is
// the empty state.
class Mailbox {
 public:
  static constexpr std::size_t kCapacity = 1 << 20;

  // Both throw std::system_error. The mapping outlives the descriptor.
  static int create();
  static Mailbox* map(int descriptor);
  static void unmap(Mailbox* mailbox);

  // For the worker. Returns how many of the bytes fitted.
  std::size_t write(std::string_view bytes);
  // For the supervisor. Appends all that is waiting.
  void read(std::string& bytes);

  std::atomic<Phase> phase;
  std::atomic<bool> stderr_was_read; // set before the supervisor reads it

 private:
  alignas(128) std::atomic<std::uint64_t> written_;
  alignas(128) std::atomic<std::uint64_t> taken_;
  alignas(128) std::array<char, kCapacity> ring_;
};

// On the socket and in the mailbox, each message follows its length.
void append_frame(std::string& stream, std::string_view message);

// Collects a stream's bytes and gives back whole messages.
class Frames {
 public:
  // The place to append to. Ends the life of the views that `next` gave.
  std::string& input();
  std::optional<std::string_view> next();

 private:
  std::string bytes_;
  std::size_t position_ = 0;
};

} // namespace mpsgate::core
