#include "harness/runner/supervisor/process.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "harness/runner/supervisor/interrupt.h"

namespace mpsgate::runner {

Process::Process(const Command& command) {
  auto lock = lock_spawning();
  auto [socket, their_socket] = make_link(Link::kSocket);
  auto [their_lifeline, lifeline] = make_link(Link::kPipe);
  auto [printed, their_stderr] = make_link(Link::kPipe);
  auto memory = set_aside(Descriptor(Mailbox::create()));
  mailbox_.reset(Mailbox::map(memory.get()));
  never_block(printed);
  pid_ = spawn(
      command,
      {{STDOUT_FILENO, their_stderr.get()},
       {STDERR_FILENO, their_stderr.get()},
       {kSocketFd, their_socket.get()},
       {kMailboxFd, memory.get()},
       {kLifelineFd, their_lifeline.get()},
       {kPrintedFd, printed.get()}});
  socket_ = std::move(socket);
  lifeline_ = std::move(lifeline);
  stderr_ = std::move(printed);
}

Process::~Process() {
  if (pid_ != 0) {
    end_group(pid_);
  }
}

void Process::send(const Request& request) {
  std::string message;
  std::string frame;
  encode(request, message);
  append_frame(frame, message);
  for (std::string_view rest = frame; !rest.empty();) {
    auto sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) {
      return; // it has died, which `receive` will report
    }
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

std::optional<Reply> Process::receive(Seconds limit) {
  std::optional<Clock::time_point> since;
  while (true) {
    if (auto message = replies_.next()) {
      return decode_reply(*message);
    }
    if (pid_ == 0) {
      return std::nullopt;
    }
    if (interrupted()) {
      throw Interrupted();
    }
    since = since.value_or(Clock::now());
    bool overdue = Clock::now() - *since > limit;
    bool running = wait_for_news();
    if (!running) {
      end();
    }
    auto& bytes = replies_.input();
    auto before = bytes.size();
    mailbox_->read(bytes);
    if (running && overdue && bytes.size() == before) {
      end();
      death_.verdict = Verdict::kTimeout;
      death_.cause = "timeout";
      death_.detail =
          printed_.after(fmt::format("no answer in {} s", limit.count()));
    }
  }
}

Printed& Process::printed() {
  // Drains the pipe. Bounded, since a thread may never stop printing.
  for (int reads = 0; reads < 32 && read_printed(); ++reads) {
  }
  return printed_;
}

// Returns whether the process is still running.
bool Process::wait_for_news() {
  std::array<pollfd, 2> sources{
      {{socket_.get(), POLLIN, 0}, {stderr_.get(), POLLIN, 0}}};
  poll(sources.data(), sources.size(), kPollMilliseconds);
  if (sources[1].revents != 0) {
    mailbox_->stderr_was_read = true;
    read_printed();
  }
  if (sources[0].revents != 0) {
    std::array<char, 256> wakes;
    return read(socket_.get(), wakes.data(), wakes.size()) > 0;
  }
  // A child of the worker may hold the socket open after the worker has died.
  return !has_ended(pid_);
}

bool Process::read_printed() {
  std::array<char, 1 << 16> buffer;
  auto size = read(stderr_.get(), buffer.data(), buffer.size());
  if (size > 0) {
    printed_.add({buffer.data(), static_cast<std::size_t>(size)});
  }
  return size > 0;
}

void Process::end() {
  death_ = death_from(end_group(std::exchange(pid_, 0)));
  death_.detail = printed().after(death_.detail);
  death_.phase = mailbox_->phase;
}

} // namespace mpsgate::runner
