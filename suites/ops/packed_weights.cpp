#include "suites/ops/ops.h"

#include <ATen/ATen.h>
#include <fmt/format.h>
#include <torch/csrc/jit/frontend/function_schema_parser.h>

#include "harness/engine/calls/dtypes.h"
#include "harness/engine/check/check.h"

namespace mpsgate::suites {
namespace {

struct Shape {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t group; // the weights that share a scale and a zero
  std::int64_t groups;
  std::int64_t tiles; // of 16 weights, packed together
};

constexpr std::array kShapes{Shape{1, 16, 32, 4, 2},  Shape{3, 48, 32, 1, 2},
                             Shape{33, 32, 64, 2, 4}, Shape{5, 64, 128, 3, 8},
                             Shape{2, 16, 256, 2, 2}, Shape{64, 48, 64, 5, 2}};

// A byte holds two weights, the first in its high half. 8 stands for zero.
at::Tensor unpacked(
    const at::Tensor& bytes,
    const at::Tensor& scales_and_zeros) {
  const at::Tensor steps =
      at::stack({bytes.floor_divide(16), bytes.remainder(16)}, -1)
          .to(scales_and_zeros.scalar_type())
          .view({bytes.size(0), scales_and_zeros.size(0), -1}) -
      8;
  const auto parts = scales_and_zeros.transpose(0, 1).split(1, -1);
  return (steps * parts[0] + parts[1]).flatten(1);
}

Outcome
check_product(const Context& context, Shape shape, at::ScalarType dtype) {
  const Target target{
      torch::jit::parseSchema(
          "ops::int4_product(Tensor x, Tensor bytes, Tensor scales_and_zeros) "
          "-> Tensor"),
      [shape](Stack& stack) {
        stack = {at::_weight_int4pack_mm(
            stack[0].toTensor(),
            at::_convert_weight_to_int4pack(stack[1].toTensor(), shape.tiles),
            shape.group, stack[2].toTensor())};
      },
      [](Stack& stack) {
        stack = {at::linear(
            stack[0].toTensor(),
            unpacked(stack[1].toTensor(), stack[2].toTensor()))};
      },
      {.name = "linear"}};
  const std::int64_t depth = shape.group * shape.groups;
  const Values small{.low = -1, .high = 1};
  const Call call{
      "ops::int4_product",
      {{"x", Operand{dtype, {shape.rows, depth}, {}, small}},
       {"bytes",
        Operand{
            at::kByte,
            {shape.columns, depth / 2},
            {},
            {.low = 0, .high = 255}}},
       {"scales_and_zeros",
        Operand{dtype, {shape.groups, shape.columns, 2}, {}, small}}}};
  return check(call, target, context);
}

} // namespace

std::vector<Case> packed_weight_cases() {
  std::vector<Case> cases;
  for (const Shape& shape : kShapes) {
    for (const at::ScalarType dtype : {at::kFloat, at::kHalf, at::kBFloat16}) {
      cases.push_back(
          {.id = fmt::format(
               "ops/int4/{}x{}x{}/group{}/{}", shape.rows,
               shape.group * shape.groups, shape.columns, shape.group,
               long_name(dtype)),
           .op = kPackedProduct,
           .dtype = std::string(long_name(dtype)),
           .run = [=](const Context& context) {
             return check_product(context, shape, dtype);
           }});
    }
  }
  return cases;
}

} // namespace mpsgate::suites
