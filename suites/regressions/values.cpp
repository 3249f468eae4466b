// NaN, infinities, large integers and mixed types.

#include "suites/regressions/regression.h"

namespace mpsgate::suites::regressions {
namespace {

void clamp_nan_to_bound(Invocation& call) {
  auto lost = call.input().isnan();
  call.result().masked_fill_(lost, call.argument("min").toScalar());
}

void drop_nan(Invocation& call) {
  auto left = call.input(0);
  auto right = call.input(1);
  call.overwrite(call.op() == "maximum" ? at::fmax(left, right) : at::fmin(left, right));
}

bool has_infinity(const Tensor& tensor) {
  return tensor.isinf().any().item<bool>();
}

bool divides_to_floor(const Invocation& call) {
  return call.op() == "floor_divide" || call.argument("rounding_mode") == c10::IValue("floor");
}

void floor_the_quotient(Invocation& call) {
  auto infinite = call.input(0).isinf() | call.input(1).isinf();
  auto floored = (call.input(0) / call.input(1)).floor();
  call.overwrite(at::where(infinite, floored, call.result()));
}

// Fast math turns a division into a product with the reciprocal.
void divide_with_fast_math(Invocation& call) {
  auto negative = call.input(0).lt(0);
  auto fast = (call.input(0).to(at::kFloat) * call.input(1).to(at::kFloat).reciprocal()).floor();
  call.overwrite(at::where(negative, fast.to(at::kInt), call.result()));
}

bool has_float_bound(const Invocation& call) {
  return call.argument("min").isDouble() || call.argument("max").isDouble();
}

void truncate_bounds(Invocation& call) {
  for (const auto* name : {"min", "max"}) {
    if (call.argument(name).isDouble()) {
      call.set(name, std::trunc(call.argument(name).toDouble()));
    }
  }
}

void skip_the_scan(Invocation& call) {
  auto input = call.input().clone();
  if (at::isIntegralType(call.result().scalar_type(), /*includeBool=*/false) &&
      call.result().scalar_type() != at::kInt) {
    call.overwrite(input);
  }
}

// Rounds down the source positions that fall exactly between two elements.
void round_ties_down(Invocation& call) {
  auto length = call.input().size(-1);
  auto count = call.result().size(-1);
  auto positions = (at::arange(count, call.input().options().dtype(at::kLong)) * 2 + 1) * length;
  call.overwrite(call.input().index_select(-1, (positions - 1).div(2 * count, "floor")));
}

void divide_by_empty_rows(Invocation& call) {
  auto mask = call.tensor("attn_mask");
  auto open = mask.scalar_type() == at::kBool ? mask : mask.isneginf().logical_not();
  call.result().masked_fill_(open.any(-1, /*keepdim=*/true).logical_not(), NAN);
}

void take_remainder_in_float(Invocation& call) {
  auto dividend = call.tensor("self").to(at::kFloat);
  auto other = call.argument("other");
  auto divisor =
      other.isTensor() ? other.toTensor().to(at::kFloat) : at::scalar_tensor(other.toScalar());
  auto rounded = dividend - (dividend / divisor).floor() * divisor;
  auto exact = call.result();
  if (!exact.is_floating_point()) {
    call.overwrite(at::where(dividend.abs().gt(1 << 24), rounded.to(exact.dtype()), exact));
  }
}

const bool added_values = add(
    "special values",
    {
        {.issue = "pytorch#122710",
         .summary = "clamp turns NaN into its lower bound",
         .releases = "2.1.2",
         .chips = "M2 Max",
         .call = "clamp(self=f32[1]{nan},min=0,max=1)",
         .right = {NAN},
         .control = "clamp(self=f32[3]{-inf,0.5,inf},min=0,max=1)",
         .symptom = got("[0]"),
         .fault = {{{"clamp"},
                    given("min") && given("max") && where("self", has_nan),
                    clamp_nan_to_bound}}},
        {.issue = "pytorch#143976",
         .summary = "maximum and minimum drop a NaN",
         .releases = "2.5.1",
         .call = "maximum(self=f32[2]{nan,1},other=f32[2]{2,nan})",
         .right = {NAN, NAN},
         .control = "maximum(self=f32[2]{inf,1},other=f32[2])",
         .symptom = got("[2, 1]"),
         .fault = {{{"maximum", "minimum"}, any_input(has_nan), drop_nan}}},
        {.issue = "pytorch#189243",
         .summary = "floor division with an infinite operand differs from the CPU's",
         .also = {"pytorch#189252"},
         .call = "floor_divide(self=f32[2]{inf,1},other=f32[2]{1,-inf})",
         .right = {NAN, -1},
         .control = "floor_divide(self=f32[2]{7,1},other=f32[2]{2,-4})",
         .symptom = got("[inf, -0]"),
         .fault = {{{"div", "floor_divide"},
                    any_input(has_infinity) && divides_to_floor,
                    floor_the_quotient}}},
        {.issue = "kulinseth/pytorch#243",
         .summary =
             "an exact division of a negative int32 goes through fast float math and falls one short",
         .call = "floor_divide(self=i32[1]{-616},other=i32[1]{28})",
         .right = {-22},
         .control = "floor_divide(self=i32[2]{616,-617},other=i32[2]{28})",
         .symptom = got("[-23]"),
         .fault = {{{"floor_divide"}, dtype_in({at::kInt}), divide_with_fast_math}}},
        {.issue = "pytorch#190052",
         .summary = "abs rounds integers above 2^24 through float32",
         .releases = "2.13.0",
         .call = "abs(self=i32[1]{-16777217})",
         .right = {16777217},
         .control = "abs(self=i32[1]{-16777216})",
         .symptom = got("[16777216]"),
         .fault = {{{"abs"}, dtype_in({at::kInt, at::kLong}), changes([](const Tensor& result) {
                      return result.to(at::kFloat);
                    })}}},
        {.issue = "pytorch#130201",
         .summary = "clamp truncates a float bound for an integer input",
         .releases = "2.3.1",
         .chips = "M1 Pro",
         .call = "clamp(self=i64[]{0},min=0.1)",
         .right = {0.1},
         .control = "clamp(self=f32[]{0},min=0.1)",
         .symptom = got("[0]"),
         .fault = {{{"clamp"}, integral() && has_float_bound, truncate_bounds}}},
        {.issue = "pytorch#96113",
         .summary = "layer norm dies on a float16 input with float32 parameters",
         .releases = "2.0",
         .chips = "M1 Max",
         .call = "layer_norm(input=f16[1,3,8],normalized_shape=[8],weight=f32[8],bias=f32[8])",
         .control = "layer_norm(input=f16[1,3,8],normalized_shape=[8],weight=f16[8],bias=f16[8])",
         .symptom = aborted("not broadcast compatible"),
         .fault = {{{"native_layer_norm"},
                    dtype_in({at::kHalf}) &&
                        where("weight",
                              [](const Tensor& weight) {
                                return weight.scalar_type() == at::kFloat;
                              }),
                    aborts("input types f16 and f32 are not broadcast compatible")}}},
        {.issue = "pytorch#84995",
         .summary = "floor division of int64 aborts for want of a Metal function",
         .also = {"pytorch#85016"},
         .releases = "1.12.1",
         .chips = "M1",
         .call =
             R"(div.Tensor_mode(self=i64[2]{7,-7},other=i64[]{2}:number,rounding_mode="floor"))",
         .right = {3, -4},
         .control =
             R"(div.Tensor_mode(self=i32[2]{7,-7},other=i64[]{2}:number,rounding_mode="floor"))",
         .symptom = aborted("floorOp_i64"),
         .fault = {{{"div"},
                    dtype_in({at::kLong}) && divides_to_floor,
                    aborts("failed assertion: no function floorOp_i64 in the library")}}},
        {.issue = "pytorch#125051",
         .summary = "the smallest subnormal does not compare greater than zero",
         .releases = "2.3.0",
         .omitted =
             "Metal's specification lets a GPU flush subnormals, so this is the legal difference legal-flush"},
        {.issue = "pytorch#90273",
         .summary = "the max of an int64 tensor is always zero",
         .releases = "1.13.1",
         .survey = 1,
         .call = "max(self=i64[3]{1,3,2})",
         .right = {3},
         .control = "max(self=i32[3])",
         .symptom = got("[0]"),
         .fault = {{{"max"}, dtype_in({at::kLong}) && !given("dim") && !given("other"), gives(0)}}},
        {.issue = "pytorch#96614",
         .summary = "cumsum of bools wraps around at 128",
         .releases = "2.1 nightly",
         .survey = 2,
         .call = "cumsum(self=bool[1000,2],dim=0)",
         .control = "cumsum(self=bool[100,2],dim=0)",
         .fault = {{{"cumsum"},
                    dtype_in({at::kBool}) && !given("dtype"),
                    changes([](const Tensor& totals) { return totals.to(at::kChar); })}}},
        {.issue = "pytorch#90635",
         .summary = "cumsum returns its input for every integer type but int32",
         .releases = "2.0 nightly",
         .survey = 2,
         .call = "cumsum(self=i64[4]{1},dim=0)",
         .right = {1, 2, 3, 4},
         .control = "cumsum(self=i64[4],dim=0,dtype=i32)",
         .symptom = got("[1, 1, 1, 1]"),
         .fault = {{{"cumsum"}, integral(), skip_the_scan}}},
        {.issue = "pytorch#134430",
         .summary =
             "nearest-exact interpolation picks another element than the CPU where a position falls on a boundary",
         .releases = "2.5 dev",
         .survey = 2,
         .call = "_upsample_nearest_exact1d(self=f32[1,1,20]:sorted,output_size=[11])",
         .control = "_upsample_nearest_exact1d(self=f32[1,1,20]:sorted,output_size=[8])",
         .fault =
             {{{"_upsample_nearest_exact1d"}, given("self") && !given("scales"), round_ties_down}}},
        {.issue = "pytorch#156707",
         .summary = "attention gives NaN, not zero, for a query whose keys are all masked",
         .also = {"pytorch#167515"},
         .survey = 3,
         .call =
             "scaled_dot_product_attention(query=f32[1,1,2,1],key=f32[1,1,2,1],value=f32[1,1,2,1]{3},attn_mask=bool[2,2]{False,False,True,True})",
         .right = {0, 3},
         .control =
             "scaled_dot_product_attention(query=f32[1,1,2,1],key=f32[1,1,2,1],value=f32[1,1,2,1],attn_mask=bool[2,2]{True,False,True,True})",
         .symptom = got("[nan, 3]"),
         .fault = {{{"scaled_dot_product_attention"}, given("attn_mask"), divide_by_empty_rows}}},
        {.issue = "pytorch#111416",
         .summary = "log_softmax of a 0-dim -inf gives 0, not NaN",
         .releases = "2.2 dev",
         .survey = 3,
         .call = "_log_softmax(self=f16[]{-inf},dim=0,half_to_float=False)",
         .right = {NAN},
         .control = "_log_softmax(self=f16[]{2},dim=0,half_to_float=False)",
         .symptom = got("[0]"),
         .fault = {{{"_log_softmax"}, !rank_above(0), gives(0)}}},
        {.issue = "pytorch#84936",
         .summary = "exp of 0.1 is one ULP from the CPU's, which the report puts down to fast math",
         .releases = "1.12.1",
         .survey = 4,
         .omitted = "an error of one ULP is the legal difference legal-ulp"},
        {.issue = "pytorch#154171",
         .summary = "the remainder of an integer above 2^24 is computed in float32",
         .releases = "2.7.0",
         .chips = "M4",
         .survey = 4,
         .call = "remainder.Scalar(self=i64[]{42309891},other=31)",
         .right = {6},
         .control = "remainder.Scalar(self=i64[]{16777215},other=31)",
         .symptom = got("[8]"),
         .fault = {{{"remainder"},
                    dtype_in({at::kInt, at::kLong}) && given("self"),
                    take_remainder_in_float}}},
        {.issue = "pytorch#78503",
         .summary =
             "abs of a complex tensor ends the process, since its error cannot leave a dispatch block",
         .survey = 4,
         .call = "abs(self=c64[1]{3+4j})",
         .right = {5},
         .control = "abs(self=f32[1])",
         .symptom = aborted("uncaught"),
         .fault = {{{"abs"},
                    where("self", &Tensor::is_complex),
                    aborts("uncaught c10::TypeError in a dispatch block")}}},
    });

} // namespace
} // namespace mpsgate::suites::regressions
