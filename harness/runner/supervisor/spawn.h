#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "harness/core/verdict.h"
#include "harness/runner/supervisor/launch.h"

// Starting and ending a child process: a worker, or one of the user's suites.
namespace mpsgate::runner {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// Between looks at a child that has not asked for attention.
inline constexpr int kPollMilliseconds = 20;

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept
      : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const {
    return number_;
  }

 private:
  int number_;
};

// How a process ended.
struct Death {
  Verdict verdict = Verdict::kCrash; // or kTimeout
  std::string cause; // "SIGSEGV", "exit 1", "timeout"
  std::string detail; // ends with the last of its stderr
  Phase phase = Phase::kDevice;
};

// Hold this from making a child's descriptors until it has started: another
// thread's child must not inherit what is not yet set aside.
std::unique_lock<std::mutex> lock_spawning();

// Closes on exec, and lies above the numbers that a child's descriptors get.
Descriptor set_aside(const Descriptor& descriptor);

void never_block(const Descriptor& descriptor);

enum class Link : std::uint8_t { kPipe, kSocket };

// Both ends are set aside; a pipe's reading end comes first.
std::pair<Descriptor, Descriptor> make_link(Link link);

// Forking is unsafe once Metal has started. The child leads its own process
// group, so Ctrl-C reaches only the supervisor, and one kill ends all of it.
// `descriptors` maps the child's numbers to ours. Throws SetupError.
pid_t spawn(const Command& command, const std::map<int, int>& descriptors);

// Leaves the child to be reaped by `end_group`.
bool has_ended(pid_t pid);

// Kills what is left of the child's group, and gives the child's wait status.
int end_group(pid_t pid);

Death death_from(int status);

} // namespace mpsgate::runner
