#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "harness/engine/calls/layout.h"
#include "harness/engine/calls/values.h"

namespace mpsgate::engine {

enum class Place : std::uint8_t {
  kDevice,
  kHost, // a CPU tensor, also in the device's run
  kNumber, // a Python number in a tensor's position
};

// The recipe for one tensor argument.
struct Operand {
  at::ScalarType dtype = at::kFloat;
  std::vector<std::int64_t> sizes;
  Layout layout;
  Values values;
  Place place = Place::kDevice;
  bool requires_grad = false;
  // The position, among the call's operands, of an earlier one that is passed
  // again in place of this one.
  std::optional<std::size_t> same_as;

  bool empty() const {
    return std::ranges::count(sizes, 0) > 0;
  }
};

// A Tensor[] or Tensor?[] argument.
using OperandList = std::vector<std::optional<Operand>>;

// One argument, named as in the op's schema. A ScalarType is held as its
// integer. In a Device argument, "meta" stands for the device under test.
struct Argument {
  std::string name;
  std::variant<c10::IValue, Operand, OperandList> value;
};

// How the functional call is made.
enum class Variant : std::uint8_t {
  kAsWritten,
  kInPlace, // through the op's in-place form
  kCloneInPlace, // the same, on a clone of the first operand
  kOut, // through its out= form, into tensors of the right size
  kOutResized, // the same, into empty tensors
  kGrad, // forward, then backward through autograd
};

// What happens around the call.
enum class History : std::uint8_t {
  kNone,
  kRepeated, // several times, with no sync between
  kChained, // fed by device work and overwritten after, with no sync between
  kDirtyAllocator, // after freeing poisoned blocks of the sizes it needs
  kThreads, // from several threads at once
  kLeak, // many times, watching memory
  kSourceFreed, // host operands are freed and reused before any sync
};

// A complete description of one check. Its text form is the case id.
struct Call {
  std::string op; // "add.Tensor"; outside aten, "namespace::name.overload"
  std::vector<Argument> arguments; // those left out take their defaults
  Variant variant = Variant::kAsWritten;
  // Of the out= tensors under kOut, and the incoming gradients under kGrad.
  Layout result_layout;
  History history = History::kNone;
  // Run on the device first, unjudged.
  std::shared_ptr<const Call> earlier;
};

// Every operand in argument order, list members included.
std::vector<Operand*> operands_of(Call& call);
std::vector<const Operand*> operands_of(const Call& call);

bool has_empty_operand(const Call& call);

// Null where the call leaves that argument out.
const Argument* find_argument(const Call& call, std::string_view name);

// None where the call leaves that argument out, or gives a tensor for it.
c10::IValue plain_argument(const Call& call, std::string_view name);

// Replaces the argument of that name, or adds it.
void set_argument(Call& call, Argument argument);

// The dtype that --dtype and the reports file this call under.
std::optional<at::ScalarType> main_dtype(const Call& call);

} // namespace mpsgate::engine
