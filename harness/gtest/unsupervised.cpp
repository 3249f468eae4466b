#include "harness/gtest/unsupervised.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "harness/core/setup.h"
#include "harness/runner/supervisor/printed.h"

namespace mpsgate::gtest {
namespace {

// The running case's id, or nothing. report_deaths' child shares this memory.
std::array<char, 1024>* running_id = nullptr;
int real_stderr = -1;
int held_stderr = -1; // a file, which stands in for stderr while a case runs

bool in_a_case() {
  return running_id->front() != '\0';
}

void say(std::string_view text) {
  std::ignore = write(STDERR_FILENO, text.data(), text.size());
}

// Puts stderr back, and passes on what the case printed.
void release_stderr(runner::Printed* printed) {
  dup2(real_stderr, STDERR_FILENO);
  lseek(held_stderr, 0, SEEK_SET);
  std::array<char, 2048> buffer{};
  ssize_t size = 0;
  while ((size = read(held_stderr, buffer.data(), buffer.size())) > 0) {
    std::string_view text(buffer.data(), size);
    say(text);
    if (printed != nullptr) {
      printed->add(text);
    }
  }
  std::ignore = ftruncate(held_stderr, 0);
  lseek(held_stderr, 0, SEEK_SET);
}

// A child that waits for the pipe to close, and then shows the last words of
// the case that was running. A signal handler would miss SIGKILL.
[[noreturn]] void await_death(int pipe_end) {
  char byte = 0;
  std::ignore = read(pipe_end, &byte, 1);
  if (in_a_case()) {
    release_stderr(nullptr);
    say("\nA crash or the time limit ended the run in ");
    say(running_id->data());
    say("\n`mpsgate run` goes on after such a case.\n");
  }
  std::_Exit(EXIT_SUCCESS);
}

// SIGALRM ends the process.
void set_alarm(double seconds) {
  auto micros = static_cast<long>(std::ceil(seconds * 1e6));
  itimerval timer{};
  timer.it_value.tv_sec = micros / 1'000'000;
  timer.it_value.tv_usec = static_cast<suseconds_t>(micros % 1'000'000);
  setitimer(ITIMER_REAL, &timer, nullptr);
}

} // namespace

void report_deaths() {
  std::FILE* file = std::tmpfile();
  void* shared = mmap(
      nullptr, sizeof(*running_id), PROT_READ | PROT_WRITE,
      MAP_SHARED | MAP_ANON, -1, 0);
  std::array<int, 2> ends{};
  if (file == nullptr || shared == MAP_FAILED || pipe(ends.data()) != 0) {
    throw core::SetupError("cannot make a temporary file or a pipe");
  }
  running_id = static_cast<decltype(running_id)>(shared);
  held_stderr = fileno(file);
  real_stderr = dup(STDERR_FILENO);
  if (fork() == 0) {
    close(ends[1]);
    await_death(ends[0]);
  }
  close(ends[0]);
  fcntl(ends[1], F_SETFD, FD_CLOEXEC);
  std::atexit([] {
    if (in_a_case()) {
      std::_Exit(EXIT_FAILURE);
    }
  });
}

core::Outcome run_watched(
    const std::string& id,
    double timeout_seconds,
    const std::function<core::Outcome()>& run) {
  std::snprintf(running_id->data(), running_id->size(), "%s", id.c_str());
  dup2(held_stderr, STDERR_FILENO);
  set_alarm(timeout_seconds);
  auto outcome = run();
  set_alarm(0);
  running_id->front() = '\0';
  runner::Printed printed;
  release_stderr(&printed);
  return printed.gpu_fault().empty()
      ? outcome
      : core::Outcome::fail("GPU fault", printed.gpu_fault());
}

} // namespace mpsgate::gtest
