#pragma once

#include <cstdint>
#include <vector>

#include "harness/engine/calls/call.h"
#include "harness/engine/calls/target.h"
#include "oracles/evidence.h"

namespace mpsgate::engine {

// An operand with its values drawn, ready to be placed on either side.
struct Prepared {
  const Operand* recipe = nullptr;
  // The whole buffer, on the CPU. A plain operand is its own buffer; any other
  // is a view into a flat one, with poison around and between its elements.
  at::Tensor image;
  std::optional<Geometry> view;
  // The op changes it in place, so the poison around it is finite.
  bool updated = false;
};

// The seed of the operand at this position among its call's.
inline std::uint64_t operand_seed(std::uint64_t seed, std::size_t position) {
  return seed * 64 + position;
}

Prepared
prepare(const Operand& recipe, std::uint64_t seed, bool updated = false);

// An out= tensor: poison throughout.
Prepared prepare_destination(const Operand& recipe);

// A copy of the image where the recipe wants it. `device` is the side.
at::Tensor upload(const Prepared& operand, c10::Device device);

// The operand itself. The view is made on the buffer's device, because a
// transfer would flatten the layout under test.
at::Tensor view_into(const at::Tensor& buffer, const Prepared& operand);

// The arguments for `schema`, taking the call's operands, and then any out=
// tensors, from `tensors`. Throws std::invalid_argument where the call does not
// fit the schema.
Stack build_stack(
    const Call& call,
    const c10::FunctionSchema& schema,
    const Tensors& tensors,
    c10::Device device);

} // namespace mpsgate::engine
