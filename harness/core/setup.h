#pragma once

#include <strings.h>

#include <array>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace mpsgate::core {

enum class Level : std::uint8_t { kSmoke, kQuick, kFull };

// All that decides which cases exist. Filters, shards and the device are not
// here, so they cannot change a case.
struct Plan {
  Level level = Level::kQuick;
  std::uint64_t seed = 0;
};

// Why a case is SKIP until the user asks for it.
enum class Hazard : std::uint8_t {
  kNone,
  kLarge, // needs over 4 GiB
  kHang, // can hang a GPU
  kThreads, // torch's MPS backend is not thread-safe
};

// Their names in --allow, in the order of Hazard after kNone.
inline constexpr std::array kHazards{"large", "hang", "threads"};

// Whose code a worker is running, which decides whom its death is blamed on.
// Only kReference clears the device: a case reaches kJudging only once the
// device has given a result that is not the CPU's.
enum class Phase : std::uint8_t { kDevice, kReference, kJudging };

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

#ifdef __APPLE__
inline constexpr const char* kDefaultDevice = "mps";
#else
inline constexpr const char* kDefaultDevice = "sim";
#endif

// For a name as given to --device.
constexpr bool is_simulator(std::string_view device) {
  return device == "sim" || device.starts_with("sim:");
}

// All that a process needs to know to run cases.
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
  // The simulator runs CPU kernels, even where --source built a backend.
  bool cpu_kernels = false;
  // For the CPU reference. Workers run side by side, so each takes one core.
  // 0 leaves torch's setting alone.
  int cpu_threads = 1;
};

// "unknown op 'ad'; did you mean 'add'?" Where no known name is close, it lists
// them if they are few, and otherwise gives the advice.
SetupError unknown_name(
    std::string_view noun,
    std::string_view name,
    const std::vector<std::string>& known,
    std::string_view advice = {});

} // namespace mpsgate::core
