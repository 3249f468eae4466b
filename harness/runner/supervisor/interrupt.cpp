#include "harness/runner/supervisor/interrupt.h"

#include <atomic>
#include <chrono>
#include <csignal>
#include <future>
#include <vector>

namespace mpsgate::runner {
namespace {

std::atomic<bool> stop;

void stop_all_on_error(const std::function<void()>& work) {
  try {
    work();
  } catch (const Interrupted&) {
    return;
  } catch (...) {
    stop = true;
    throw;
  }
}

} // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { stop = true; };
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

bool interrupted() {
  return stop;
}

void run_in_threads(
    int count,
    const std::function<void()>& work,
    const std::function<void()>& tick) {
  constexpr std::chrono::milliseconds kTick{200};
  std::vector<std::future<void>> threads;
  stop_all_on_error([&] {
    for (int i = 0; i < count; ++i) {
      threads.push_back(
          std::async(std::launch::async, stop_all_on_error, work));
    }
    for (auto& thread : threads) {
      while (thread.wait_for(kTick) != std::future_status::ready) {
        tick();
      }
      thread.get();
    }
  });
}

} // namespace mpsgate::runner
