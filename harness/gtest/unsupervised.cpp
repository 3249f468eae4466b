#include "harness/gtest/unsupervised.h"

#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "harness/core/setup.h"
#include "harness/runner/supervisor/printed.h"

namespace mpsgate::gtest {
namespace {

const std::string* running_id = nullptr;
int real_stderr = -1;
int held_stderr = -1; // a file, which stands in for stderr while a case runs

void say(std::string_view text) {
  std::ignore = write(STDERR_FILENO, text.data(), text.size());
}

// Puts stderr back, and passes on what the case printed. Safe in a signal
// handler if `printed` is null.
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

bool name_running_case(std::string_view verdict) {
  if (running_id == nullptr) {
    return false;
  }
  release_stderr(nullptr);
  say(verdict);
  say(*running_id);
  say("\nThe other tests did not run. `mpsgate run` goes on after such a "
      "case.\n");
  return true;
}

void die_of(int signal) {
  name_running_case(signal == SIGALRM ? "\nTIMEOUT " : "\nCRASH ");
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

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
  if (file == nullptr) {
    throw core::SetupError("cannot make a temporary file");
  }
  held_stderr = fileno(file);
  real_stderr = dup(STDERR_FILENO);
  for (int signal :
       {SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP}) {
    std::signal(signal, die_of);
  }
  std::atexit([] {
    if (name_running_case("\nCRASH ")) {
      std::_Exit(EXIT_FAILURE);
    }
  });
}

core::Outcome run_watched(
    const std::string& id,
    double timeout_seconds,
    const std::function<core::Outcome()>& run) {
  running_id = &id;
  dup2(held_stderr, STDERR_FILENO);
  set_alarm(timeout_seconds);
  auto outcome = run();
  set_alarm(0);
  running_id = nullptr;
  runner::Printed printed;
  release_stderr(&printed);
  return printed.gpu_fault().empty()
      ? outcome
      : core::Outcome::fail("GPU fault", printed.gpu_fault());
}

} // namespace mpsgate::gtest
