#include "harness/engine/calls/target.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <fmt/format.h>

#include <mutex>
#include <stdexcept>

#include "harness/core/text.h"
#include "harness/engine/calls/call.h"

namespace mpsgate::engine {
namespace {

std::string op_name(const c10::OperatorName& op) {
  auto name = op.name.starts_with("aten::") ? op.name.substr(6) : op.name;
  return op.overload_name.empty() ? name : name + "." + op.overload_name;
}

c10::OperatorHandle handle_of(std::string_view op) {
  auto dot = std::min(op.find('.'), op.size());
  std::string name(op.substr(0, dot));
  auto handle = c10::Dispatcher::singleton().findSchema(
      {name.find("::") == std::string::npos ? "aten::" + name : name,
       std::string(op.substr(std::min(dot + 1, op.size())))});
  if (!handle) {
    throw std::invalid_argument(fmt::format("this torch has no op '{}'", op));
  }
  return *handle;
}

bool writes_first_argument(const c10::FunctionSchema& schema) {
  const auto& arguments = schema.arguments();
  return !arguments.empty() && !arguments[0].is_out() &&
      arguments[0].alias_info() != nullptr &&
      arguments[0].alias_info()->isWrite();
}

bool has_out(const c10::FunctionSchema& schema) {
  return std::ranges::any_of(schema.arguments(), &c10::Argument::is_out);
}

// What an op and its in-place and out= forms have in common. A factory's out=
// form takes its tensor options from `out`.
std::vector<std::string> inputs_of(
    const c10::FunctionSchema& schema,
    bool options) {
  std::vector<std::string> inputs;
  for (const auto& argument : schema.arguments()) {
    const auto& name = argument.name();
    bool option = name == "dtype" || name == "layout" || name == "device" ||
        name == "pin_memory";
    if (!argument.is_out() && (options || !option)) {
      inputs.push_back(name + ":" + argument.type()->str());
    }
  }
  return inputs;
}

void find_forms(Target& target) {
  auto siblings = aten_overloads().find(target.traits.name);
  if (siblings == aten_overloads().end() || has_out(target.schema) ||
      writes_first_argument(target.schema)) {
    return;
  }
  bool factory = target.schema.argumentIndexWithName("pin_memory").has_value();
  for (const auto& sibling : siblings->second) {
    auto handle = handle_of(sibling);
    const auto& schema = handle.schema();
    if (inputs_of(schema, !factory) != inputs_of(target.schema, !factory)) {
      continue;
    }
    if (has_out(schema)) {
      target.out = &target_of(sibling);
    } else if (writes_first_argument(schema)) {
      target.in_place = &target_of(sibling);
    }
  }
}

// torch leaves the tag off many overloads whose siblings carry it.
bool any_overload_has(const c10::OperatorHandle& handle, at::Tag tag) {
  auto siblings = aten_overloads().find(op_base_name(handle.schema().name()));
  if (siblings == aten_overloads().end()) {
    return handle.hasTag(tag);
  }
  return std::ranges::any_of(siblings->second, [&](const auto& sibling) {
    return handle_of(sibling).hasTag(tag);
  });
}

Target make_target(std::string_view op) {
  auto handle = handle_of(op);
  auto call = [handle](Stack& stack) { handle.callBoxed(&stack); };
  Target target{handle.schema(), call, call};
  Traits& traits = target.traits = traits_of(op_base_name(op));
  traits.pointwise |= traits.has(kPointwiseByOverload)
      ? handle.hasTag(at::Tag::pointwise)
      : any_overload_has(handle, at::Tag::pointwise);
  traits.random = any_overload_has(handle, at::Tag::nondeterministic_seeded);
  // The members of one list are alike, so none of them is a workspace.
  const auto& returns = target.schema.returns();
  traits.returns_workspace &= returns.size() != 1 || !takes_list(returns[0]);
  find_forms(target);
  return target;
}

} // namespace

const Target& target_of(std::string_view op) {
  static std::recursive_mutex mutex;
  // Never freed: the handles must not outlive the dispatcher at exit.
  static auto& targets = *new std::map<std::string, Target, std::less<>>;
  std::scoped_lock lock(mutex);
  auto found = targets.find(op);
  if (found == targets.end()) {
    found = targets.emplace(op, make_target(op)).first;
  }
  return found->second;
}

const std::map<std::string, std::vector<std::string>>& aten_overloads() {
  static const auto overloads = [] {
    std::map<std::string, std::vector<std::string>> found;
    auto& dispatcher = c10::Dispatcher::singleton();
    for (const auto& op : dispatcher.getAllOpNames()) {
      // A generated overload only calls another one and copies.
      if (auto handle = op.name.starts_with("aten::")
              ? dispatcher.findSchema(op)
              : std::nullopt;
          handle && !handle->hasTag(at::Tag::generated)) {
        found[op_base_name(op.name)].push_back(op_name(op));
      }
    }
    for (auto& [name, ops] : found) {
      std::ranges::sort(ops);
    }
    return found;
  }();
  return overloads;
}

std::string op_name(const c10::FunctionSchema& schema) {
  return op_name(schema.operator_name());
}

const c10::Type& element_type(const c10::Argument& argument) {
  const c10::Type* type = argument.type().get();
  while (type->kind() == c10::TypeKind::OptionalType ||
         type->kind() == c10::TypeKind::ListType) {
    type = type->containedType(0).get();
  }
  return *type;
}

bool takes_list(const c10::Argument& argument) {
  const auto& type = argument.type();
  bool optional = type->kind() == c10::TypeKind::OptionalType;
  return (optional ? type->containedType(0) : type)->kind() ==
      c10::TypeKind::ListType;
}

} // namespace mpsgate::engine
