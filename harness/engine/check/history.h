#pragma once

#include <cstdint>
#include <vector>

#include "harness/engine/check/trial.h"

namespace mpsgate::engine {

// What a call's History asks for, spelled out. The check carries these steps
// out, and a reproducer writes the same ones down.
struct Timeline {
  enum class Action : std::uint8_t {
    kPlace, // uploads the operands
    kCall,
    kRefill, // device work zeroes an operand, and gives its values back
    kWipe, // device work zeroes an operand
    kFree, // frees an operand on the host, and poisons new blocks of its size
    kFreeBlock, // allocates a block, and frees it unwritten
    kPoisonBlocks, // allocates blocks, poisons them, and frees them
  };
  struct Step {
    Action action;
    std::size_t operand = 0;
    std::vector<std::int64_t> bytes; // of each block
  };

  static constexpr int kBlocksPerFree = 4;

  std::vector<Step> steps{{Action::kPlace}, {Action::kCall}};
  int repeats = 1; // calls that are queued before any is read back
  int threads = 1; // each of which does all of the above
};

Timeline timeline_of(const Trial& trial, const Observation& expected);

// Gives one observation for each time that the call was made.
std::vector<Observation>
run_timeline(const Timeline& timeline, const Trial& trial, c10::Device device);

// Allocates, poisons and frees blocks of these tensors' sizes.
void poison_free_blocks(const Tensors& like, c10::Device device);

} // namespace mpsgate::engine
