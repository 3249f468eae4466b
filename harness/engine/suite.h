#pragma once

#include <c10/core/Device.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/result.h"
#include "harness/core/setup.h"

namespace mpsgate::engine {

// What a running case may know of its surroundings.
struct Context {
  c10::Device device = c10::kCPU;
  Runner runner;
  std::uint64_t seed = 0;
  // Whether the device also gets the calls that the CPU refuses.
  bool send_invalid_calls = true;
  std::vector<Hazard> allowed; // those that the user asked for
  // Every case starts in Phase::kDevice.
  std::function<void(Phase)> enter = [](Phase) {};
};

struct Call;
struct Target;

struct Case {
  std::string id; // unique among all suites
  std::string op; // aten base name, for --op; may be empty
  std::string dtype; // "float32", for --dtype; may be empty
  std::function<Outcome(const Context&)> run;
  Hazard hazard = Hazard::kNone;
  // Set where `run` only checks this call, which a batch may then do instead.
  std::shared_ptr<const Call> call;
  const Target* target = nullptr;
};

// A named set of cases, split into groups. A worker takes one group at a time.
struct Suite {
  std::string name;
  std::string summary;
  std::function<std::vector<std::string>()> groups;
  // The same cases in the same order on every call. Never touches the device.
  std::function<std::vector<Case>(const Plan&, const std::string& group)> cases;
  // Whether each group is named after the op of its cases, so that --op can
  // drop whole groups without listing them.
  bool groups_are_ops = false;
  // Rebuilds a case from its id alone; gives nothing for another suite's id and
  // throws std::invalid_argument for a damaged one. Where this is not set, ids
  // start with "<suite>/" and are looked up among the full level's cases.
  std::function<std::optional<Case>(std::string_view id)> rebuild;
  // What `mpsgate list` prints of this suite beyond its cases, if anything.
  std::function<std::string()> describe;
};

// A second suite of the same name adds its groups to the first.
// Returns true, so that a suite's file can call it in a static initializer.
bool register_suite(Suite suite);

// Sorted by name.
const std::vector<Suite>& all_suites();

} // namespace mpsgate::engine
