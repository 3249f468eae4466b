#pragma once

#include "harness/engine/shrink/focus.h"

namespace mpsgate::engine::shrinking {

struct Claim {
  const Focus& focus;
  const Outcome& outcome;
  const Replay& replay;
  std::string device; // an expression for the one under test
};

// The end of a script: it calls run(), and fails while the bug is there.
void write_assertion(const Claim& claim, Code& code);

} // namespace mpsgate::engine::shrinking
