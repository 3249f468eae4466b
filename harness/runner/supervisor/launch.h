#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "harness/core/setup.h"

namespace mpsgate::runner {

// Suites that are written in Python exist only in a worker that Python hosts.
enum class Host : std::uint8_t { kNative, kPython };

struct Command {
  std::vector<std::string> words;
  std::vector<std::string> environment; // NAME=VALUE
};

// Our own variables, with MPSGATE_PYTHON and without the CPU fallback.
std::map<std::string, std::string> child_environment();

// As Command::environment has them.
std::vector<std::string> environment_of(
    const std::map<std::string, std::string>& variables);

Command worker_command(const Setup& setup, Host host);

} // namespace mpsgate::runner
