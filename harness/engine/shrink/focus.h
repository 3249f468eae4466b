#pragma once

#include "harness/engine/shrink/replay.h"

// What a script must look at to show one outcome.
namespace mpsgate::engine::shrinking {

// What a script does with what run() returns.
enum class Test : std::uint8_t {
  kValues, // close to the CPU's
  kFacts, // equal to the CPU's: sizes, strides, sharing
  kSurvives,
  kRaises,
  kSameSeed,
  kFreshDraws,
  kLeak,
  kShare, // of random draws
};

struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

struct Focus {
  Test test = Test::kValues;
  std::vector<std::size_t> results;
  std::optional<std::size_t> buffer; // an operand's, in place of the results
  Tolerance tolerance;
};

// Throws NoScript.
Focus focus_on(const Outcome& outcome, const Replay& replay);

// The groups of `pattern`, or nothing if the detail does not start with it.
std::vector<std::string> parts_of(const Outcome& outcome, const char* pattern);

} // namespace mpsgate::engine::shrinking
