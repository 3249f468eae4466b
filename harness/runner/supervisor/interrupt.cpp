#include "harness/runner/supervisor/interrupt.h"

#include <atomic>
#include <csignal>

namespace mpsgate::runner {
namespace {

std::atomic<bool> stop;

} // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupt(); };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    sigaction(signal, nullptr, &before);
    // Under nohup a hang-up stays ignored.
    if (signal != SIGHUP || before.sa_handler != SIG_IGN) {
      sigaction(signal, &action, nullptr);
    }
  }
  // Past a limit on file size, a write fails as it does on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

void interrupt() {
  stop = true;
}

bool interrupted() {
  return stop;
}

} // namespace mpsgate::runner
