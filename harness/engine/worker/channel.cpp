#include "harness/engine/worker/channel.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "harness/core/paths.h"

namespace mpsgate::engine {
namespace {

// Skips static destructors, in which some builds of torch crash.
[[noreturn]] void end_process_group() {
  remove_graph_folders(getpid());
  kill(-getpid(), SIGKILL);
  std::_Exit(0);
}

void watch_supervisor() {
  char byte = 0;
  while (read(kLifelineFd, &byte, 1) < 0 && errno == EINTR) {
  }
  end_process_group();
}

void wake_supervisor() {
  while (write(kSocketFd, "!", 1) < 0 && errno == EINTR) {
  }
}

} // namespace

Channel::Channel() {
  for (int descriptor : {kSocketFd, kMailboxFd, kLifelineFd, kPrintedFd}) {
    if (fcntl(descriptor, F_SETFD, FD_CLOEXEC) != 0) {
      std::fputs(
          "A worker is started by `mpsgate run`, not by hand.\n", stderr);
      std::_Exit(2);
    }
  }
  mailbox_ = Mailbox::map(kMailboxFd);
  std::thread(watch_supervisor).detach();
}

Request Channel::receive() {
  wake_supervisor();
  while (true) {
    if (auto message = requests_.next()) {
      return decode_request(*message);
    }
    std::array<char, 8192> buffer;
    auto size = read(kSocketFd, buffer.data(), buffer.size());
    if (size > 0) {
      requests_.input().append(buffer.data(), size);
    } else if (size == 0 || errno != EINTR) {
      end_process_group();
    }
  }
}

void Channel::send(const Reply& reply) {
  encode(reply, message_);
  frame_.clear();
  append_frame(frame_, message_);
  std::string_view rest = frame_;
  rest.remove_prefix(mailbox_->write(rest));
  while (!rest.empty()) {
    wake_supervisor();
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    rest.remove_prefix(mailbox_->write(rest));
  }
}

void Channel::enter(Phase phase) {
  mailbox_->phase.store(phase, std::memory_order_relaxed);
}

bool Channel::printed() {
  // The pipe first: the supervisor sets the flag before it empties the pipe,
  // so in this order one of the two shows the text.
  int waiting = 0;
  ioctl(kPrintedFd, FIONREAD, &waiting);
  return mailbox_->stderr_was_read.exchange(false) || waiting > 0;
}

} // namespace mpsgate::engine
