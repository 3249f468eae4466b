#include <ATen/ATen.h>
#include <fmt/format.h>
#include <torch/csrc/jit/frontend/function_schema_parser.h>

#include "harness/engine/calls/dtypes.h"
#include "harness/engine/check/check.h"
#include "suites/shared/metal_suite.h"

// Custom Metal kernels that share torch's command buffer.

namespace mpsgate::suites {
namespace {

using at::Tensor;
using Activation = std::function<Tensor(const Tensor&)>;
// Something done with an activation, which is a kernel's or torch's own.
using Program = Tensor (*)(const Tensor&, const Activation&);

constexpr float kLambda = 0.5;
constexpr std::array kKernelDtypes{at::kFloat, at::kHalf};

Tensor kernel_relu(const Tensor& input, Twin twin) {
  Tensor out = at::empty_like(input);
  metal::relu(out, input, twin);
  return out;
}

// pytorch/pytorch#163721: each activation follows a linear layer, with no sync.
Outcome check_model(at::ScalarType dtype, const Context& context, Twin twin) {
  constexpr std::array kWidths{784, 256, 256, 256, 10};
  OperandList weights;
  OperandList biases;
  for (std::size_t i = 1; i < kWidths.size(); ++i) {
    // Large enough for much of each layer's output to get past softshrink.
    const Values values{.low = -0.125, .high = 0.125};
    weights.emplace_back(
        Operand{dtype, {kWidths[i], kWidths[i - 1]}, {}, values});
    biases.emplace_back(Operand{dtype, {kWidths[i]}, {}, values});
  }
  const auto model = [](const Activation& activation) {
    return [activation](Stack& stack) {
      Tensor x = stack[0].toTensor();
      const std::vector<Tensor> weights = stack[1].toTensorVector();
      const std::vector<Tensor> biases = stack[2].toTensorVector();
      for (std::size_t i = 0; i < weights.size(); ++i) {
        x = at::linear(i == 0 ? x : activation(x), weights[i], biases[i]);
      }
      stack = {x};
    };
  };
  const Target target{
      torch::jit::parseSchema(
          "extension::model(Tensor x, Tensor[] weights, Tensor[] biases) -> "
          "Tensor"),
      model(
          [=](const Tensor& x) { return metal::softshrink(x, kLambda, twin); }),
      model([](const Tensor& x) { return at::softshrink(x, kLambda); }),
      {.name = "linear"}};
  const Operand input{dtype, {4, kWidths[0]}, {}, {.low = -1, .high = 1}};
  const Call call{
      "extension::model",
      {{"x", input}, {"weights", weights}, {"biases", biases}}};
  return check(call, target, context);
}

std::vector<MetalCase> softshrink_cases(Level) {
  std::vector<MetalCase> cases;
  cases.reserve(std::size(kKernelDtypes));
  for (const at::ScalarType dtype : kKernelDtypes) {
    cases.push_back(
        {fmt::format("softshrink/model/{}", long_name(dtype)), "softshrink",
         long_name(dtype), std::bind_front(check_model, dtype), true});
  }
  return cases;
}

Outcome check_program(
    Program program,
    at::ScalarType dtype,
    const Context& context,
    Twin twin) {
  const auto with = [program](const Activation& activation) {
    return [=](Stack& stack) {
      stack = {program(stack[0].toTensor(), activation)};
    };
  };
  const Target target{
      torch::jit::parseSchema("extension::program(Tensor self) -> Tensor"),
      with([=](const Tensor& x) { return kernel_relu(x, twin); }),
      with([](const Tensor& x) { return x.relu(); }),
      {.name = "relu", .pointwise = true}};
  return check(
      {"extension::program", {{"self", Operand{dtype, {100}}}}}, target,
      context);
}

Outcome check_relu(
    const Operand& input,
    const Layout& out,
    const Context& context,
    Twin) {
  const Traits traits{.name = "relu", .pointwise = true};
  const Target out_target{
      torch::jit::parseSchema(
          "extension::relu.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)"),
      [](Stack& stack) {
        metal::relu(stack[1].toTensor(), stack[0].toTensor(), Twin::kCorrect);
        stack.erase(stack.begin());
      },
      target_of("relu.out").reference, traits};
  const Target target{
      .schema =
          torch::jit::parseSchema("extension::relu(Tensor self) -> Tensor"),
      .on_device =
          [](Stack& stack) {
            stack = {kernel_relu(stack[0].toTensor(), Twin::kCorrect)};
          },
      .reference = target_of("relu").reference,
      .traits = traits,
      .out = &out_target};
  return check(
      {"extension::relu", {{"self", input}}, Variant::kOut, out}, target,
      context);
}

// The twin survives where no torch op has left an encoder open: on the first
// call, and on one that directly follows its own commit.
const std::vector<std::pair<const char*, Program>> kPrograms{
    {"once", [](const Tensor& x, const Activation& f) { return f(x); }},
    {"back-to-back",
     [](const Tensor& x, const Activation& f) { return f(f(x)); }},
    // huggingface/kernels#307
    {"second-call",
     [](const Tensor& x, const Activation& f) { return f(f(x) - 1); }},
    // huggingface/kernels-community#1155
    {"after-torch-op",
     [](const Tensor& x, const Activation& f) { return f(x.neg()); }},
};

void add_layout_cases(std::vector<MetalCase>& cases, at::ScalarType dtype) {
  constexpr std::array kOffsets{
      std::pair(0, 0), std::pair(3, 0), std::pair(0, 5), std::pair(7, 1)};
  for (const std::int64_t size : {0, 1, 31, 1024, 1025, 5000}) {
    for (const auto& [in, out] : kOffsets) {
      const Operand input{dtype, {size}, {.offset = in}, {Pattern::kNan}};
      cases.push_back(
          {fmt::format(
               "relu/size={},offsets={}+{}/{}", size, in, out,
               long_name(dtype)),
           "relu", long_name(dtype),
           std::bind_front(check_relu, input, Layout{.offset = out})});
    }
  }
}

struct Refusal {
  const char* name;
  const char* message;
  // Spoils one of two good tensors.
  void (*spoil)(Tensor& out, Tensor& input);
};

constexpr std::array<Refusal, 7> kRefusals{{
    {"cpu-input", "not on mps", [](Tensor&, Tensor& in) { in = in.cpu(); }},
    {"strided-input", "input is not contiguous",
     [](Tensor&, Tensor& in) { in = in.t(); }},
    {"integer-input", "no kernel for Int",
     [](Tensor&, Tensor& in) { in = in.to(at::kInt); }},
    {"other-shape", "shape is [16]",
     [](Tensor& out, Tensor&) { out = out.flatten(); }},
    {"other-dtype", "dtype is",
     [](Tensor& out, Tensor&) { out = out.to(at::kHalf); }},
    {"cpu-output", "is on cpu", [](Tensor& out, Tensor&) { out = out.cpu(); }},
    {"strided-output", "output is not contiguous",
     [](Tensor& out, Tensor&) { out = out.t(); }},
}};

Outcome check_refusal(const Refusal& refusal, const Context& context, Twin) {
  Tensor out = at::zeros({4, 4}, context.device);
  Tensor input = at::ones({4, 4}, context.device);
  refusal.spoil(out, input);
  return expect_error(
      refusal.message, [&] { metal::relu(out, input, Twin::kCorrect); });
}

std::vector<MetalCase> relu_cases(Level) {
  std::vector<MetalCase> cases;
  for (const at::ScalarType dtype : kKernelDtypes) {
    for (const auto& [name, program] : kPrograms) {
      cases.push_back(
          {fmt::format("relu/{}/{}", name, long_name(dtype)), "relu",
           long_name(dtype), std::bind_front(check_program, program, dtype),
           true});
    }
    add_layout_cases(cases, dtype);
  }
  for (const Refusal& refusal : kRefusals) {
    cases.push_back(
        {fmt::format("relu/refuses/{}", refusal.name), "relu", "",
         std::bind_front(check_refusal, refusal)});
  }
  return cases;
}

const bool kRegistered = register_metal_suite(
    "extension",
    "custom Metal kernels that share torch's command buffer",
    {{"relu", relu_cases}, {"softshrink", softshrink_cases}});

} // namespace
} // namespace mpsgate::suites
