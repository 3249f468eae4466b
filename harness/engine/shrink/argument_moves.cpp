#include <fmt/format.h>

#include "harness/engine/calls/dtypes.h"
#include "harness/engine/mutators/axes.h"
#include "harness/engine/mutators/mutation.h"
#include "harness/engine/shrink/moves.h"

namespace mpsgate::engine::shrinking {
namespace {

Mutation assign(const std::string& name, const c10::IValue& value) {
  return [=](Call& call) {
    if (auto* old = plain_value(call, name)) {
      *old = value;
    }
  };
}

// A number's exact value rarely matters, and would keep findings apart.
std::string need_of(const Argument& argument) {
  const auto* value = std::get_if<c10::IValue>(&argument.value);
  std::string what = "given";
  if (value != nullptr && value->isBool()) {
    what = value->toBool() ? "True" : "False";
  } else if (value != nullptr && value->isString()) {
    what = fmt::format("\"{}\"", value->toStringRef());
  } else if (
      value != nullptr && value->isInt() && names_a_dtype(argument.name)) {
    what = long_name(value->toScalarType());
  }
  return fmt::format("`{}` is {}", argument.name, what);
}

bool is_optional(const std::string& name, const c10::FunctionSchema& schema) {
  auto index = schema.argumentIndexWithName(name);
  return !index || schema.arguments()[*index].default_value().has_value() ||
      schema.arguments()[*index].type()->kind() == c10::TypeKind::OptionalType;
}

// The value with `change` applied to it, or to each member if it is a list.
c10::IValue map_ints(
    const c10::IValue& value,
    const std::function<std::int64_t(std::int64_t)>& change) {
  if (!value.isList()) {
    return value.isInt() ? change(value.toInt()) : value;
  }
  std::vector<std::int64_t> ints;
  for (const auto& member : value.toListRef()) {
    if (!member.isInt()) {
      return value;
    }
    ints.push_back(change(member.toInt()));
  }
  return ints;
}

void add_number_moves(
    const Call& call,
    const std::string& name,
    const c10::IValue& value,
    Moves& moves) {
  if (value.isBool()) {
    moves.push_back({assign(name, false), fmt::format("`{}` is True", name)});
  } else if (names_a_dim(name)) {
    auto rank = rank_of(call);
    auto forward = [&](std::int64_t dim) { return dim < 0 ? dim + rank : dim; };
    moves.push_back(
        {assign(name, map_ints(value, forward)),
         fmt::format("`{}` is negative", name)});
  } else if (value.isDouble() && value.toDouble() != 1) {
    moves.push_back({assign(name, 1.0)});
    moves.push_back(
        {assign(name, 2.0), fmt::format("`{}` is {}", name, value.toDouble())});
  } else if (!names_a_choice(name) && !names_a_size(name)) {
    auto positive = [](std::int64_t number) { return number < 0 ? 1 : number; };
    for (std::int64_t most : {0, 1, 2}) {
      auto cap = [&](std::int64_t number) { return std::min(number, most); };
      // A lone 0 is a special case, as in pow(x, 0).
      if (most > 0 || value.isList()) {
        moves.push_back({assign(name, map_ints(value, cap))});
      }
    }
    moves.push_back(
        {assign(name, map_ints(value, positive)),
         fmt::format("`{}` is negative", name)});
  }
}

void add_list_moves(const std::string& name, std::size_t count, Moves& moves) {
  constexpr std::size_t kMostSingled = 8;
  auto erase = [&](std::size_t from, std::size_t to) -> Mutation {
    return [=](Call& call) {
      for (Argument& argument : call.arguments) {
        auto* list = std::get_if<OperandList>(&argument.value);
        if (argument.name == name && list != nullptr && to <= list->size()) {
          list->erase(
              list->begin() + static_cast<std::ptrdiff_t>(from),
              list->begin() + static_cast<std::ptrdiff_t>(to));
        }
      }
    };
  };
  for (std::size_t dropped = count / 2; dropped > 0; dropped /= 2) {
    moves.push_back(
        {erase(count - dropped, count),
         dropped == 1 && count > 2
             ? fmt::format("`{}` holds {} tensors", name, count)
             : ""});
  }
  for (std::size_t i = 0; i + 1 < std::min(count, kMostSingled); ++i) {
    moves.push_back({erase(i, i + 1)});
  }
}

} // namespace

Moves argument_moves(const Subject& subject) {
  // An operand that repeats another names it by position, so none may go.
  bool keeps_operands = std::ranges::any_of(
      operands_of(subject.call),
      [](const Operand* operand) { return operand->same_as.has_value(); });
  Moves moves;
  for (const Argument& argument : subject.call.arguments) {
    const auto* value = std::get_if<c10::IValue>(&argument.value);
    if (value == nullptr && keeps_operands) {
      continue;
    }
    bool optional = is_optional(argument.name, subject.target.schema);
    if (optional) {
      moves.push_back(
          {[name = argument.name](Call& call) {
             std::erase_if(call.arguments, [&](const Argument& each) {
               return each.name == name;
             });
           },
           need_of(argument)});
    }
    if (subject.target.traits.internal) {
      continue;
    }
    if (value != nullptr) {
      add_number_moves(subject.call, argument.name, *value, moves);
    } else if (const auto* list = std::get_if<OperandList>(&argument.value)) {
      add_list_moves(argument.name, list->size(), moves);
    }
  }
  return moves;
}

} // namespace mpsgate::engine::shrinking
