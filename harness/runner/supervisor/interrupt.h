#pragma once

#include <exception>
#include <functional>

namespace mpsgate::runner {

// Thrown by whatever was waiting for a worker when the run was stopped.
struct Interrupted : std::exception {
  const char* what() const noexcept override {
    return "interrupted";
  }
};

// From now on Ctrl-C, SIGTERM and SIGHUP stop the run in good order. A second
// signal of the same number ends the process at once.
void catch_interrupts();

bool interrupted();

// Runs `work` in `count` threads, and `tick` in this one five times a second
// meanwhile. An error in one, such as a full disk, interrupts the others and is
// rethrown. Interrupted is no error.
void run_in_threads(
    int count,
    const std::function<void()>& work,
    const std::function<void()>& tick = [] {});

} // namespace mpsgate::runner
