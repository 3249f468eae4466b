#pragma once

#include <exception>

namespace mpsgate::runner {

// Thrown by whatever was waiting for a worker when the run was stopped.
struct Interrupted : std::exception {
  const char* what() const noexcept override {
    return "interrupted";
  }
};

// From now on Ctrl-C, SIGTERM and SIGHUP stop the run in good order. A second
// signal of the same kind ends the process at once.
void catch_interrupts();

// Stops the run as a signal does.
void interrupt();

bool interrupted();

} // namespace mpsgate::runner
