#include "harness/engine/mutators/mutators.h"

#include <ATen/ATen.h>

#include <set>

#include "harness/core/text.h"
#include "harness/engine/calls/case_id.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/mutators/mutation.h"

namespace mpsgate::engine {
namespace {

using Choices = std::vector<c10::IValue>;

// Of the values that an argument has in other seeds.
constexpr std::size_t kMostBorrowed = 6;

bool is_optional(const c10::Argument& parameter) {
  return parameter.type()->kind() == c10::TypeKind::OptionalType;
}

c10::IValue current_value(const Call& call, const c10::Argument& parameter) {
  const Argument* given = find_argument(call, parameter.name());
  const auto* value =
      given != nullptr ? std::get_if<c10::IValue>(&given->value) : nullptr;
  return value != nullptr ? *value
                          : parameter.default_value().value_or(c10::IValue());
}

Choices dims_for(std::int64_t rank, bool as_list) {
  Choices dims;
  // One past each end is invalid for most ops, and valid for stack.
  for (std::int64_t dim = -rank - 1; dim <= rank; ++dim) {
    dims.push_back(as_list ? c10::IValue(std::vector{dim}) : c10::IValue(dim));
    for (std::int64_t other = dim + 1; as_list && dim >= 0 && other < rank;
         ++other) {
      dims.emplace_back(std::vector{dim, other});
      dims.emplace_back(std::vector{other - rank, dim});
    }
  }
  if (as_list) {
    dims.emplace_back(std::vector<std::int64_t>());
  }
  return dims;
}

// Each member alone, and then all together, a little smaller and larger.
Choices int_lists_near(
    const c10::IValue& current,
    const c10::Argument& parameter) {
  std::vector<std::int64_t> members;
  for (const auto& member :
       current.isList() ? current.toListRef() : c10::ArrayRef<c10::IValue>()) {
    members.push_back(member.toInt());
  }
  // In a list of fixed length, as a stride is, one member stands for all.
  if (members.size() == 1 && parameter.N()) {
    members.resize(*parameter.N(), members[0]);
  }
  Choices lists;
  for (std::size_t i = 0; i < members.size(); ++i) {
    for (std::int64_t step : {-1, 1}) {
      auto changed = members;
      changed[i] += step;
      lists.emplace_back(changed);
    }
  }
  for (std::int64_t all = 0; all <= 3 && !members.empty(); ++all) {
    lists.emplace_back(std::vector(members.size(), all));
  }
  return lists;
}

Choices factor_lists_like(const std::string& name, const c10::IValue& current) {
  Choices lists;
  for (double factor : {0.5, 1.0, 1.3, 2.0, 3.0}) {
    if (name == "scale_factors" && current.isList()) {
      lists.emplace_back(std::vector(current.toListRef().size(), factor));
    }
  }
  return lists;
}

Choices choices_by_type(const Base& base, const c10::Argument& parameter) {
  const auto& name = parameter.name();
  auto current = current_value(base.call, parameter);
  switch (element_type(parameter).kind()) {
    case c10::TypeKind::BoolType:
      return takes_list(parameter) ? Choices() : Choices{true, false};
    case c10::TypeKind::FloatType:
      return takes_list(parameter) ? factor_lists_like(name, current)
                                   : Choices{0.0, 1.0, 0.3, 2.0, 0.9};
    case c10::TypeKind::NumberType:
      return takes_list(parameter)
          ? Choices()
          : Choices{0, 1, -1, 2, 3, 0.5, 1.5, -2.5, 0.1, 0.0};
    case c10::TypeKind::IntType:
    case c10::TypeKind::SymIntType:
      break;
    default:
      return {};
  }
  if (name == "memory_format") {
    return {
        c10::MemoryFormat::Contiguous, c10::MemoryFormat::Preserve,
        c10::MemoryFormat::ChannelsLast};
  }
  if (names_a_choice(name)) {
    return {};
  }
  if (names_a_dim(name)) {
    return dims_for(rank_of(base.call), takes_list(parameter));
  }
  if (takes_list(parameter)) {
    return int_lists_near(current, parameter);
  }
  return {-1, 0, 1, 2, 3, (current.isInt() ? current.toInt() : 3) + 1};
}

// The values that a scalar can only have beside float data.
Choices nonfinite_choices(const Base& base, const c10::Argument& parameter) {
  bool scalar = element_type(parameter).kind() == c10::TypeKind::NumberType &&
      !takes_list(parameter);
  bool is_data = is_one_of(
      parameter.name(), {"other", "self", "value", "fill_value", "min", "max"});
  return scalar && is_data && !base.target.traits.has(kNeedsFiniteBounds)
      ? Choices{double{NAN}, double{-INFINITY}, -0.0, (std::int64_t{1} << 24) + 1}
      : Choices();
}

Mutation to_argument(Argument argument) {
  return [argument = std::move(argument)](Call& call) {
    set_argument(call, argument);
  };
}

Factor factor_for(const Base& base, const c10::Argument& parameter) {
  const auto& name = parameter.name();
  Factor factor;
  std::set<std::string> seen;
  // Two values with the same id are the same choice.
  auto is_new = [&](const Argument& argument) {
    return seen.insert(to_id({"", {argument}})).second;
  };
  const Argument* given = find_argument(base.call, name);
  is_new(
      given != nullptr ? *given
                       : Argument{name, current_value(base.call, parameter)});
  Choices choices = choices_by_type(base, parameter);
  std::ranges::copy(
      nonfinite_choices(base, parameter), std::back_inserter(choices));
  if (is_optional(parameter)) {
    choices.emplace_back();
  }
  if (parameter.default_value() &&
      element_type(parameter).kind() != c10::TypeKind::TensorType) {
    choices.push_back(*parameter.default_value());
  }
  std::size_t borrowed = 0;
  for (const Call& seed : base.seeds) {
    const Argument* other = find_argument(seed, name);
    // Strings and modes have no other source, so all of them are taken.
    if (other != nullptr && std::holds_alternative<c10::IValue>(other->value) &&
        main_dtype(seed) == main_dtype(base.call) &&
        (borrowed < kMostBorrowed ||
         std::get<c10::IValue>(other->value).isString()) &&
        is_new(*other)) {
      factor.push_back(to_argument(*other));
      ++borrowed;
    }
  }
  for (const auto& choice : choices) {
    if (Argument argument{name, choice}; is_new(argument)) {
      factor.push_back(to_argument(argument));
    }
  }
  return factor;
}

} // namespace

std::vector<Factor> argument_mutations(const Base& base) {
  std::vector<Factor> factors;
  for (const auto& parameter : base.target.schema.arguments()) {
    const auto& name = parameter.name();
    bool tensor = element_type(parameter).kind() == c10::TypeKind::TensorType;
    if ((tensor && !is_optional(parameter)) || names_a_dtype(name) ||
        restates_sizes(name, tensor) ||
        is_one_of(
            name,
            {"layout", "device", "pin_memory", "generator", "sparse",
             "sparse_grad", "cudnn_enabled", "cudnn_enable", "driver", "unsafe",
             "assume_unique", "storage_offset"})) {
      continue;
    }
    if (auto factor = factor_for(base, parameter); !factor.empty()) {
      factors.push_back(std::move(factor));
    }
  }
  return factors;
}

Factor shorter_list_mutations(const Base& base) {
  Factor factor;
  for (const Argument& argument : base.call.arguments) {
    auto value = plain_argument(base.call, argument.name);
    if (auto ints = ints_of(value); value.isList() && ints.size() > 1) {
      ints.erase(ints.begin());
      factor.push_back(to_argument({argument.name, c10::IValue(ints)}));
    }
  }
  return factor;
}

Call without_optional_tensors(const Base& base) {
  Call bare = base.call;
  for (const auto& parameter : base.target.schema.arguments()) {
    if (is_optional(parameter) && Slot{parameter.name()}.in(bare) != nullptr) {
      Call fewer = bare;
      set_argument(fewer, {parameter.name(), c10::IValue()});
      bare = probe(fewer, base.target) ? fewer : bare;
    }
  }
  return bare;
}

Factor number_mutations(const Base& base) {
  Factor factor;
  for (const auto& parameter : base.target.schema.arguments()) {
    if (element_type(parameter).kind() == c10::TypeKind::NumberType &&
        !takes_list(parameter)) {
      // 1 takes a factor out of a formula, and a cast to an integer cuts the
      // others.
      for (double value : {1.0, 0.5, 2.5}) {
        factor.push_back(to_argument({parameter.name(), c10::IValue(value)}));
      }
    }
  }
  return factor;
}

} // namespace mpsgate::engine
