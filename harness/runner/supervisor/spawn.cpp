#include "harness/runner/supervisor/spawn.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include "harness/core/mailbox.h"

#include "harness/core/paths.h"

namespace mpsgate::runner {
namespace {

void require(bool succeeded) {
  if (!succeeded) {
    throw std::system_error(
        errno, std::generic_category(), "cannot start a worker");
  }
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const auto& text : strings) {
    pointers.push_back(const_cast<char*>(text.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

std::string signal_name(int signal) {
  static const std::map<int, std::string> names{
      {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},
      {SIGILL, "SIGILL"},   {SIGINT, "SIGINT"},   {SIGKILL, "SIGKILL"},
      {SIGPIPE, "SIGPIPE"}, {SIGSEGV, "SIGSEGV"}, {SIGSYS, "SIGSYS"},
      {SIGTERM, "SIGTERM"}, {SIGTRAP, "SIGTRAP"}};
  return names.contains(signal) ? names.at(signal)
                                : fmt::format("signal {}", signal);
}

} // namespace

Descriptor set_aside(const Descriptor& descriptor) {
  int number = fcntl(descriptor.get(), F_DUPFD_CLOEXEC, kPrintedFd + 1);
  require(number >= 0);
  return Descriptor(number);
}

std::pair<Descriptor, Descriptor> make_link(Link link) {
  std::array<int, 2> ends{};
  require(
      (link == Link::kPipe
           ? pipe(ends.data())
           : socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data())) == 0);
  Descriptor first(ends[0]);
  Descriptor second(ends[1]);
  return {set_aside(first), set_aside(second)};
}

pid_t spawn(const Command& command, const std::map<int, int>& descriptors) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(
      &actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (auto [theirs, ours] : descriptors) {
    posix_spawn_file_actions_adddup2(&actions, ours, theirs);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  auto words = c_strings(command.words);
  auto environment = c_strings(command.environment);
  pid_t pid = 0;
  int error = posix_spawnp(
      &pid, words[0], &actions, &attributes, words.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw SetupError(
        fmt::format("cannot start {}: {}", words[0], std::strerror(error)));
  }
  return pid;
}

Death death_from(int status) {
  if (!WIFSIGNALED(status)) {
    return {.cause = fmt::format("exit {}", WEXITSTATUS(status))};
  }
  Death death{.cause = signal_name(WTERMSIG(status))};
  if (WTERMSIG(status) == SIGKILL) {
    death.detail = "killed from outside, as when memory runs out";
  }
  return death;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) {
    close(number_);
  }
}

std::unique_lock<std::mutex> lock_spawning() {
  static std::mutex spawning;
  return std::unique_lock(spawning);
}

void never_block(const Descriptor& descriptor) {
  require(fcntl(descriptor.get(), F_SETFL, O_NONBLOCK) == 0);
}

bool has_ended(pid_t pid) {
  siginfo_t ended{};
  waitid(P_PID, pid, &ended, WEXITED | WNOHANG | WNOWAIT);
  return ended.si_pid != 0;
}

int end_group(pid_t pid) {
  kill(-pid, SIGKILL);
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  remove_graph_folders(pid);
  return status;
}

} // namespace mpsgate::runner
