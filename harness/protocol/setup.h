#pragma once

#include <strings.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/suite/plan.h"

namespace mpsgate {

// Bad usage or set-up. The command line prints it as one line and exits 2.
struct SetupError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Whether this suite's name is that of a file of saved calls.
inline bool is_calls_file(const std::string& name) {
  constexpr std::string_view kSuffix = ".calls";
  return name.size() >= kSuffix.size() &&
      strcasecmp(&name[name.size() - kSuffix.size()], ".calls") == 0;
}

// All that a worker knows of its run.
struct Setup {
  std::string device; // as given to --device; empty to only list cases
  std::vector<std::string> libraries; // opened first, in this order
  std::vector<std::string> faults;
  Plan plan;
  std::vector<std::string> ops; // empty selects all
  std::vector<std::string> dtypes; // empty selects all
  std::vector<Hazard> allowed;
  std::optional<bool> send_invalid_calls; // unset leaves it to the device
  bool validate_metal = false;
  double timeout_seconds = 60; // per case
  // For the simulator: "14" or "15", or empty for the launcher's choice.
  std::string macos;
  // Has the simulator leave aside the backend that --source built.
  bool cpu_kernels = false;
};

} // namespace mpsgate
