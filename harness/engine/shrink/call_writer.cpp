#include "harness/engine/shrink/call_writer.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include "harness/core/text.h"
#include "oracles/oracles.h"

namespace mpsgate::engine::shrinking {
namespace {

std::string variable_for(const std::string& argument) {
  bool taken = is_one_of(
      argument, {"result", "device", "stack", "from", "lambda", "x", "torch"});
  return argument == "self" ? "x" : argument + (taken ? "_" : "");
}

bool is_default(const c10::IValue& value, const c10::Argument& parameter) {
  const auto& usual = parameter.default_value();
  return usual && !value.isTensor() && !value.isTensorList() &&
      value.tagKind() == usual->tagKind() && value == *usual;
}

// torch.ops takes a number for a tensor only where it may choose the overload.
std::string python_op(const c10::FunctionSchema& schema, bool has_number) {
  auto op = "torch.ops." + schema.name();
  op.replace(op.find("::"), 2, ".");
  const auto& overload = schema.overload_name();
  if (has_number || overload == "from") {
    return op;
  }
  return op + "." + (overload.empty() ? "default" : overload);
}

} // namespace

CallWriter::CallWriter(const Call& call, std::uint64_t seed)
    : call_(call), trial_(call, target_of(call.op), seed) {
  try {
    expected_ = trial_.run_reference();
  } catch (const std::invalid_argument&) {
    throw; // the case itself is malformed
  } catch (const std::exception&) {
    expected_.reset();
  }
  launch_ = trial_.place(c10::kCPU);
  if (expected_) {
    trial_.launch(launch_, c10::kCPU);
    timeline_ = timeline_of(trial_, *expected_);
  }
  name_operands();
}

void CallWriter::name_operands() {
  for (const Argument& argument : call_.arguments) {
    const auto* list = std::get_if<OperandList>(&argument.value);
    if (std::holds_alternative<Operand>(argument.value)) {
      names_.push_back(variable_for(argument.name));
    }
    for (std::size_t i = 0; list != nullptr && i < list->size(); ++i) {
      if ((*list)[i]) {
        names_.push_back(fmt::format("{}{}", argument.name, i));
      }
    }
  }
  for (const auto& parameter : trial_.called().schema.arguments()) {
    if (parameter.is_out() && names_.size() < trial_.operands().size()) {
      names_.push_back(variable_for(parameter.name()));
    }
  }
  if (names_.size() != trial_.operands().size()) {
    throw NoScript("its out= tensors are a list");
  }
}

std::optional<std::size_t> CallWriter::position_of(
    const at::Tensor& tensor) const {
  for (std::size_t i = 0; tensor.defined() && i < names_.size(); ++i) {
    if (tensor.is_same(launch_.operands[i])) {
      return i;
    }
  }
  return std::nullopt;
}

std::string CallWriter::buffer(std::size_t operand) const {
  return names_.at(operand) +
      (trial_.operands().at(operand).view ? "_buffer" : "");
}

std::vector<std::string> CallWriter::buffers() const {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < names_.size(); ++i) {
    const Operand& recipe = *trial_.operands()[i].recipe;
    if (!recipe.same_as && recipe.place != Place::kNumber) {
      names.push_back(buffer(i));
    }
  }
  return names;
}

std::string CallWriter::result(std::size_t index, const Code& code) const {
  for (std::size_t i = 0, gradient = launch_.first_gradient;
       call_.variant == Variant::kGrad && i < names_.size(); ++i) {
    if (launch_.operands[i].requires_grad() && gradient++ == index) {
      return code.pick("{}.grad", "{}.grad()", names_[i]);
    }
  }
  if (auto operand = position_of(launch_.results.at(index));
      operand && trial_.written()[*operand]) {
    return names_[*operand];
  }
  const auto& returns = trial_.called().schema.returns();
  bool is_list = returns.size() == 1 && takes_list(returns[0]);
  const auto& type = element_type(returns.at(is_list ? 0 : index));
  auto member = returns.size() == 1 && !is_list
      ? "result"
      : fmt::format("result[{}]", index);
  auto boxed = is_list ? fmt::format("stack[0].toListRef()[{}]", index)
                       : fmt::format("stack[{}]", index);
  return type.kind() == c10::TypeKind::TensorType
      ? code.pick("{0}", "{1}.toTensor()", member, boxed)
      : code.pick(
            "torch.scalar_tensor({0}, dtype={2})",
            "at::scalar_tensor({1}.toScalar(), {2})", member, boxed,
            code.dtype(launch_.results[index].scalar_type()));
}

void CallWriter::write_tensor(
    const std::string& name,
    const Prepared& made,
    Code& code) const {
  const Operand& recipe = *made.recipe;
  if (recipe.place == Place::kNumber && made.image.dim() == 0) {
    return code.add(
        "{} = {}", "auto {} = at::native::wrapped_scalar_tensor({});", name,
        code.number(made.image.item()));
  }
  std::string upload = recipe.place == Place::kDevice ? ".to(device)" : "";
  std::string text;
  if (made.view) {
    const auto& [strides, offset, length, buffer_shape] = *made.view;
    // Nothing can be written through a stride of 0.
    auto sizes = recipe.sizes;
    for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
      sizes[dim] = std::min(sizes[dim], strides[dim] == 0 ? 1 : sizes[dim]);
    }
    auto placed = [&](c10::IntArrayRef shape) {
      return fmt::format(
          "{}, {}, {}", code.ints(shape), code.ints(strides), offset);
    };
    code.add(
        "{}_buffer = {}", "auto {}_buffer = {};", name,
        code.tensor(poisoned(length, recipe.dtype, made.updated)
                        .view(made.image.sizes())));
    code.add(
        "{}_buffer.as_strided({}).copy_({})",
        "{}_buffer.as_strided({}).copy_({});", name, placed(sizes),
        code.tensor(made.image.as_strided(sizes, strides, offset)));
    if (!upload.empty()) {
      code.add(
          "{0}_buffer = {0}_buffer{1}", "{0}_buffer = {0}_buffer{1};", name,
          upload);
    }
    text = fmt::format("{}_buffer.as_strided({})", name, placed(recipe.sizes));
  } else {
    text = code.tensor(made.image) + upload;
  }
  text += recipe.layout.conj ? ".conj()" : "";
  text += recipe.layout.neg ? "._neg_view()" : "";
  text += recipe.layout.untracked ? code.pick(".data", ".variable_data()") : "";
  bool differentiable = call_.variant == Variant::kGrad &&
      recipe.requires_grad && !at::isIntegralType(recipe.dtype, true);
  text += differentiable ? ".requires_grad_()" : "";
  code.add("{} = {}", "auto {} = {};", name, text);
}

std::string CallWriter::argument(
    const c10::IValue& value,
    const c10::Argument& parameter,
    const Code& code) const {
  if (value.isTensor()) {
    return names_[position_of(value.toTensor()).value()];
  }
  if (!value.isTensorList() && !value.isOptionalTensorList()) {
    return code.value(value, parameter);
  }
  std::vector<std::string> members;
  for (const auto& member : value.toListRef()) {
    members.push_back(
        member.isNone() ? code.pick("None", "std::nullopt")
                        : argument(member, parameter, code));
  }
  return code.pick(
      "[{0}]", "std::vector<{1}>{{{0}}}", fmt::join(members, ", "),
      value.isTensorList() ? "at::Tensor" : "std::optional<at::Tensor>");
}

void CallWriter::write_call(Code& code) const {
  const auto& schema = trial_.called().schema;
  auto stack = build_stack(call_, schema, launch_.operands, c10::kMeta);
  std::vector<std::string> words;
  bool by_name = false;
  for (std::size_t i = 0; i < stack.size(); ++i) {
    const auto& parameter = schema.arguments()[i];
    bool left_out = code.is_python() && is_default(stack[i], parameter);
    by_name =
        code.is_python() && (by_name || left_out || parameter.kwarg_only());
    if (!left_out) {
      bool cloned = i == 0 && call_.variant == Variant::kCloneInPlace;
      words.push_back(
          (by_name ? parameter.name() + "=" : "") +
          argument(stack[i], parameter, code) + (cloned ? ".clone()" : ""));
    }
  }
  bool has_number = std::ranges::any_of(
      operands_of(call_),
      [](const Operand* operand) { return operand->place == Place::kNumber; });
  code.add(
      "result = {0}({1})",
      "torch::jit::Stack stack{{{1}}};\n"
      "c10::Dispatcher::singleton()\n"
      "    .findSchemaOrThrow(\"{2}\", \"{3}\")\n"
      "    .callBoxed(stack);",
      python_op(schema, has_number), fmt::join(words, ", "), schema.name(),
      schema.overload_name());
}

void CallWriter::write_backward(Code& code) const {
  const auto& incoming = trial_.incoming();
  for (std::size_t i = 0, used = 0;
       i < launch_.first_gradient && used < incoming.size(); ++i) {
    if (launch_.results[i].defined() && launch_.results[i].requires_grad()) {
      auto name = fmt::format("incoming{}", used);
      write_tensor(name, incoming[used++], code);
      code.add(
          "{}.backward({}, retain_graph=True)", "{}.backward({}, true);",
          result(i, code), name);
    }
  }
}

void CallWriter::write_operands(Code& code) const {
  for (std::size_t i = 0; i < names_.size(); ++i) {
    const Prepared& operand = trial_.operands()[i];
    if (auto original = operand.recipe->same_as) {
      code.add("{} = {}", "auto {} = {};", names_[i], names_[*original]);
    } else {
      write_tensor(names_[i], operand, code);
    }
  }
}

void CallWriter::write_step(const Timeline::Step& step, Code& code) const {
  switch (step.action) {
    case Timeline::Action::kPlace:
      return write_operands(code);
    case Timeline::Action::kCall:
      write_call(code);
      return write_backward(code);
    case Timeline::Action::kRefill:
      return code.add(
          "saved = {0}.clone()\n{0}.data.zero_().copy_(saved.data)",
          "{{\n  auto saved = {0}.clone();\n"
          "  {0}.variable_data().zero_().copy_(saved.variable_data());\n}}",
          buffer(step.operand));
    case Timeline::Action::kWipe:
      return code.add(
          "{}.data.zero_()", "{}.variable_data().zero_();",
          buffer(step.operand));
    case Timeline::Action::kFree: {
      const auto& image = trial_.operands()[step.operand].image;
      return code.add(
          "{0} = {1} = None\n{0}_squatters = [{2} for _ in range({3})]",
          "{0} = {1} = at::Tensor();\n"
          "std::vector<at::Tensor> {0}_squatters({3});\n"
          "for (auto& squatter : {0}_squatters) {{\n  squatter = {2};\n}}",
          names_[step.operand], buffer(step.operand),
          code.tensor(poisoned(image.numel(), image.scalar_type())),
          Timeline::kBlocksPerFree);
    }
    case Timeline::Action::kFreeBlock:
      return code.add(
          "torch.empty({}, dtype=torch.uint8, device=device)",
          "at::empty({}, at::device(device).dtype(at::kByte));",
          code.ints(step.bytes));
    case Timeline::Action::kPoisonBlocks:
      return code.add(
          "[torch.full((n,), 255, dtype=torch.uint8, device=device) "
          "for n in {}]  # freed at once",
          "{{\n  std::vector<at::Tensor> held;\n"
          "  auto bytes = at::device(device).dtype(at::kByte);\n"
          "  for (int64_t n : std::vector<int64_t>{}) {{\n"
          "    held.push_back(at::full({{n}}, 255, bytes));\n  }}\n}}",
          code.ints(step.bytes));
  }
}

void CallWriter::write(Code& code) const {
  for (const auto& step : timeline_.steps) {
    write_step(step, code);
  }
}

} // namespace mpsgate::engine::shrinking
