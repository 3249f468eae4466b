// The part of Trial that serves the oracles of values.

#include <ATen/ATen.h>
#include <c10/core/DefaultDtype.h>
#include <c10/util/ScopeExit.h>

#include "harness/engine/calls/dtypes.h"
#include "harness/engine/check/trial.h"
#include "oracles/elements.h"

namespace mpsgate::engine {
namespace {

void widen_dtype_arguments(Stack& stack, const c10::FunctionSchema& schema) {
  for (std::size_t i = 0; i < stack.size(); ++i) {
    if (stack[i].isInt() && names_a_dtype(schema.arguments()[i].name()) &&
        is_inexact(stack[i].toScalarType())) {
      stack[i] = at::isComplexType(stack[i].toScalarType()) ? at::kComplexDouble
                                                            : at::kDouble;
    }
  }
}

// A value to compute with, and not a size, a dim or a mode.
bool is_a_number(const c10::FunctionSchema& schema, std::size_t argument) {
  return element_type(schema.arguments()[argument]).kind() ==
      c10::TypeKind::NumberType;
}

// So that pow(x, 1) is not taken for a copy.
void nudge_scalars(Stack& stack, const c10::FunctionSchema& schema) {
  for (std::size_t i = 0; i < stack.size(); ++i) {
    if (is_a_number(schema, i) &&
        (stack[i].isInt() || stack[i].isDouble() || stack[i].isBool())) {
      stack[i] = stack[i].toScalar().toDouble() * (1 + 0x1p-20) + 0x1p-20;
    }
  }
}

void round_scalars(
    Stack& stack,
    const c10::FunctionSchema& schema,
    at::ScalarType dtype) {
  for (std::size_t i = 0; i < stack.size(); ++i) {
    if (stack[i].isDouble() || (stack[i].isInt() && is_a_number(schema, i))) {
      stack[i] = at::scalar_tensor(stack[i].toScalar(), at::kDouble)
                     .to(dtype)
                     .item<double>();
    }
  }
}

} // namespace

std::optional<Tensors> Trial::rerun(const Rerun& how, const Tensors& like)
    const {
  auto changed = [&](std::vector<Prepared> operands, std::size_t inputs) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      auto& image = operands[i].image;
      if (image.defined() && is_inexact(image.scalar_type())) {
        // Each use of an element is rounded apart, so each must move apart.
        if (const Operand& recipe = *operands[i].recipe; how.change &&
            i < inputs && recipe.layout.arrangement == Arrangement::kExpanded) {
          auto view = *std::exchange(operands[i].view, std::nullopt);
          image = image.as_strided(recipe.sizes, view.strides, view.offset)
                      .contiguous();
        }
        // The change is to the values that the op sees, which a lazy bit
        // negates.
        if (how.change && i < inputs) {
          image = operands[i].recipe->layout.neg ? -how.change(-image)
                                                 : how.change(image);
        }
        image = (how.in_float64 ? widen(image) : image).contiguous();
      }
    }
    return operands;
  };
  // Integer inputs and factories take their float type from the default.
  auto restore = c10::make_scope_exit(
      [was = c10::get_default_dtype()] { c10::set_default_dtype(was); });
  if (how.in_float64) {
    c10::set_default_dtype(caffe2::TypeMeta::Make<double>());
  }
  Launch launch;
  try {
    launch = place(changed(operands_, input_count_), c10::kCPU);
    auto stack = build_stack(call_, called_.schema, launch.operands, c10::kCPU);
    if (how.in_float64) {
      widen_dtype_arguments(stack, called_.schema);
    }
    if (how.change_scalars) {
      nudge_scalars(stack, called_.schema);
    }
    if (how.round_scalars) {
      round_scalars(stack, called_.schema, *how.round_scalars);
    }
    forward(launch, std::move(stack), true);
    add_written(launch);
    if (call_.variant == Variant::kGrad) {
      backward(launch, changed(incoming_, incoming_.size()), c10::kCPU);
    }
  } catch (const std::exception&) {
    return std::nullopt;
  }
  bool comparable = std::ranges::equal(
      launch.results, like,
      [](const at::Tensor& left, const at::Tensor& right) {
        return !right.defined() ||
            (left.defined() && left.sizes() == right.sizes() &&
             left.is_complex() == right.is_complex());
      });
  for (auto& result : launch.results) {
    result = result.defined() ? to_host(result) : result;
  }
  return comparable ? std::optional(launch.results) : std::nullopt;
}

Evidence Trial::evidence(const Observation& expected, const Observation& actual)
    const {
  Evidence evidence{
      .traits = target_.traits, .first_gradient = expected.first_gradient};
  Launch fresh = place(c10::kCPU);
  for (auto& operand : fresh.operands) {
    operand = to_host(operand);
  }
  auto stack = build_stack(call_, called_.schema, fresh.operands, c10::kCPU);
  for (std::size_t i = 0; i < stack.size(); ++i) {
    const auto& parameter = called_.schema.arguments()[i];
    evidence.arguments[parameter.is_out() ? "out" : parameter.name()] =
        stack[i];
  }
  evidence.inputs.assign(
      fresh.operands.begin(),
      fresh.operands.begin() + static_cast<std::ptrdiff_t>(input_count_));
  evidence.expected = values_of(expected);
  evidence.actual = values_of(actual);
  evidence.rerun = [this, like = evidence.expected](const Rerun& how) {
    return rerun(how, like);
  };
  return evidence;
}

} // namespace mpsgate::engine
