#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "harness/engine/calls/call.h"
#include "harness/engine/calls/target.h"

namespace mpsgate::engine {

// A case id spells out its call; docs/suites.md has the grammar.
//   add.Tensor(self=f32[5,5]:transposed0,other=f32[2]{1,nan},alpha=2)/inplace
std::string to_id(const Call& call);

// The values that a `#label` in a call of `op` stands for, or undefined.
using RecordedData =
    std::function<at::Tensor(const std::string& op, const std::string& label)>;

// Throws std::invalid_argument, naming the place and the cause.
Call parse_id(std::string_view id, const RecordedData& recorded);

// The same, with labels looked up in the seed cache.
Call parse_id(std::string_view id);

// The Call that makes these arguments again, with each tensor's values and
// strides. It shares the memory of contiguous CPU tensors. Gives nothing where
// an argument has no recipe, such as a sparse tensor or a storage.
std::optional<Call> describe(
    const c10::FunctionSchema& schema,
    c10::ArrayRef<c10::IValue> arguments);

} // namespace mpsgate::engine
