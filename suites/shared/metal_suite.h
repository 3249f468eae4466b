#pragma once

#include <map>

#include "fixtures/metal/metal.h"
#include "harness/engine/suite.h"

namespace mpsgate::suites {

using metal::Twin;

// A case that may have a broken twin. No level holds the twin: it runs only
// when asked for, as "<id>/broken-twin".
struct MetalCase {
  std::string id; // without the suite's name
  std::string op;
  std::string_view dtype; // of a literal
  std::function<Outcome(const Context&, Twin)> run;
  bool has_twin = false;
  bool needs_metal = true;
};

using MetalGroups = std::map<std::string, std::vector<MetalCase> (*)(Level)>;

// Returns true, like register_suite.
bool register_metal_suite(
    const std::string& name,
    std::string summary,
    const MetalGroups& groups);

// Passes if `action` throws a c10::Error whose message holds `wanted`.
Outcome expect_error(
    std::string_view wanted,
    const std::function<void()>& action);

} // namespace mpsgate::suites
