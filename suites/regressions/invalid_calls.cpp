// Calls that should raise, and instead return or kill the process.

#include "suites/regressions/regression.h"

namespace mpsgate::suites::regressions {
namespace {

template <class Error = c10::Error, class Compute>
Outcome expect_refusal(const char* otherwise, const Compute& compute) {
  try {
    compute().cpu();
  } catch (const Error&) {
    return Outcome::pass();
  }
  return Outcome::fail("missing error", otherwise);
}

Outcome refuse_late_first_offset(const Context& context) {
  auto weight = at::ones({10, 3}, context.device);
  auto indices = at::arange(10).to(context.device);
  auto offsets = at::arange(5, 9, 3).to(context.device);
  return expect_refusal("offsets of 5 and 8 were accepted",
                        [&] { return std::get<0>(at::embedding_bag(weight, indices, offsets)); });
}

void start_at_zero(Invocation& call) {
  auto offsets = call.tensor("offsets").clone();
  offsets[0] = 0;
  call.set("offsets", offsets);
}

// Where the window does not fit, pooling gives an empty result in place of its error.
void pool_anyway(Invocation& call) {
  try {
    call.proceed();
  } catch (const c10::Error& error) {
    if (error.msg().find("Output size is too small") == std::string::npos) {
      throw;
    }
    call.finish(call.input().slice(-1, 0, 0).clone());
  }
}

void clamp_indices(Invocation& call, std::int64_t count) {
  call.set("indices", call.tensor("indices").clamp(0, count - 1));
}

// The bug is the crash, so a device that solves across devices passes too.
Outcome refuse_host_right_side(const Context& context) {
  auto matrix = at::ones({1, 1}, context.device);
  try {
    return expect(at::linalg_solve_triangular(matrix, at::full({1, 1}, 2.0), /*upper=*/true), {2});
  } catch (const c10::Error&) {
    return Outcome::pass("mixed devices are refused");
  }
}

Outcome refuse_float_indices(const Context& context) {
  auto zero = at::zeros({1, 1, 1}, context.device);
  return expect_refusal("float indices were accepted",
                        [&] { return at::max_unpool2d(zero, zero, {2, 2}); });
}

// An error without this text turns into an empty result.
Effect checks_only(std::string text) {
  return [text = std::move(text)](Invocation& call) {
    try {
      call.proceed();
    } catch (const c10::Error& error) {
      if (error.msg().find(text) != std::string::npos) {
        throw;
      }
      call.finish(call.input().new_empty({0}));
    }
  };
}

Outcome refuse_singular_matrix(const Context& context) {
  return expect_refusal<c10::LinAlgError>("a singular matrix was accepted", [&] {
    return at::linalg_solve(at::ones({2, 2}, context.device), at::ones({2, 1}, context.device));
  });
}

const bool added_invalid_calls = add(
    "invalid calls",
    {
        {.issue = "pytorch#170370",
         .summary = "embedding_bag accepts offsets that do not start at 0",
         .run = refuse_late_first_offset,
         .control = "embedding_bag(weight=f32[10,3],indices=i64[10]:0..9,offsets=i64[2]{0,8})",
         .symptom = {"missing error"},
         .fault = {{{"_embedding_bag", "_embedding_bag_forward_only"},
                    where(
                        "offsets",
                        [](const Tensor& offsets) { return offsets[0].item<std::int64_t>() != 0; }),
                    start_at_zero}}},
        {.issue = "pytorch#181856",
         .summary = "attention dies when given both a mask and the causal flag",
         .call =
             "scaled_dot_product_attention(query=f32[1,1,4,8]:-1..1,key=f32[1,1,16,8]:-1..1,value=f32[1,1,16,8],attn_mask=bool[4,16]{True},is_causal=True)",
         .control =
             "scaled_dot_product_attention(query=f32[1,1,4,8]:-1..1,key=f32[1,1,16,8]:-1..1,value=f32[1,1,16,8],attn_mask=bool[4,16]{True})",
         .symptom = aborted("nil object"),
         .fault = {{{"scaled_dot_product_attention"},
                    given("attn_mask") && flag("is_causal"),
                    aborts("uncaught NSInvalidArgumentException: nil object")}}},
        {.issue = "pytorch#166216",
         .summary = "hypot of integers dies for want of a Metal function",
         .call = "hypot(self=i64[3],other=i64[3])",
         .control = "hypot(self=f32[3],other=f32[3])",
         .symptom = aborted("must not be nil"),
         .fault = {{{"hypot"},
                    integral() && !any_input(&Tensor::is_floating_point),
                    aborts("uncaught exception: computeFunction must not be nil")}}},
        {.issue = "pytorch#139723",
         .summary = "mse_loss of int64 tensors aborts, where the CPU raises",
         .survey = 1,
         .call = "mse_loss(self=i64[1]{0},target=i64[1]{0})",
         .control = "mse_loss(self=f32[1],target=f32[1])",
         .symptom = aborted("square_i64"),
         .fault = {{{"mse_loss"},
                    dtype_in({at::kLong}),
                    aborts("failed assertion: no function square_i64 in the library")}}},
        {.issue = "pytorch#168246",
         .summary = "max pooling returns a tensor where the window is larger than the input",
         .survey = 1,
         .call = "max_pool2d(self=f32[1,1,4],kernel_size=[2,2])",
         .control = "max_pool2d(self=f32[1,2,4],kernel_size=[2,2])",
         .symptom = {"missing error"},
         .fault = {{{"max_pool2d", "max_pool3d"}, always(), pool_anyway}}},
        {.issue = "pytorch#163630",
         .summary = "embedding_bag accepts an index past the last row",
         .releases = "2.10 dev",
         .survey = 4,
         .call = "embedding_bag(weight=f32[4,2],indices=i64[1]{6},offsets=i64[1]{0})",
         .control = "embedding_bag(weight=f32[4,2],indices=i64[1]{3},offsets=i64[1]{0})",
         .symptom = {"missing error"},
         .fault = {{{"_embedding_bag", "_embedding_bag_forward_only"},
                    always(),
                    [](Invocation& call) { clamp_indices(call, call.tensor("weight").size(0)); }}}},
        {.issue = "pytorch#142048",
         .summary = "solve_triangular crashes when one operand is on the CPU",
         .also = {"pytorch#178319"},
         .survey = 4,
         .run = refuse_host_right_side,
         .control = "linalg_solve_triangular(self=f32[2,2]:definite,B=f32[2,1],upper=True)",
         .symptom = aborted("CPU tensor"),
         .fault = {{{"linalg_solve_triangular"},
                    any_input(&Tensor::is_cpu),
                    aborts("a CPU tensor was bound as a Metal buffer")}}},
        {.issue = "pytorch#123995",
         .summary = "linear crashes on an integer weight with a float input",
         .also = {"pytorch#124952"},
         .survey = 5,
         .call = "linear(input=f32[2,2],weight=i8[2,2])",
         .control = "linear(input=f32[2,2],weight=f32[2,2])",
         .symptom = aborted("integer operand"),
         .fault = {{{"linear"},
                    where("input", &Tensor::is_floating_point) &&
                        where("weight",
                              [](const Tensor& weight) {
                                return at::isIntegralType(weight.scalar_type(),
                                                          /*includeBool=*/true);
                              }),
                    aborts("failed assertion: a matrix product has an integer operand")}}},
        {.issue = "pytorch#195849",
         .summary = "max unpooling checks none of its arguments, and so takes float indices",
         .survey = 5,
         .run = refuse_float_indices,
         .control = "max_unpool2d(self=f32[1,1,1],indices=i64[1,1,1]{0},output_size=[2,2])",
         .symptom = {"missing error"},
         .fault = {{{"max_unpool2d", "max_unpool3d"}, always(), checks_only("invalid max index")}}},
        {.issue = "pytorch#170639",
         .summary = "fold accepts an input whose number of blocks does not fit the output",
         .also = {"pytorch#182067"},
         .releases = "2.10 nightly",
         .survey = 5,
         .call =
             "col2im(self=f32[1,6,10],output_size=[4,5],kernel_size=[2,3],dilation=[1,1],padding=[0,0],stride=[1,1])",
         .control =
             "col2im(self=f32[1,6,9],output_size=[4,5],kernel_size=[2,3],dilation=[1,1],padding=[0,0],stride=[1,1])",
         .symptom = {"missing error"},
         .fault = {{{"col2im"}, always(), checks_only("divisible")}}},
        {.issue = "pytorch#163035",
         .summary = "max unpooling accepts an index outside its output",
         .survey = 5,
         .call = "max_unpool2d(self=f32[1,1,1],indices=i64[1,1,1]{4},output_size=[2,2])",
         .control = "max_unpool2d(self=f32[1,1,1],indices=i64[1,1,1]{3},output_size=[2,2])",
         .symptom = {"missing error"},
         .fault = {{{"max_unpool2d", "max_unpool3d"},
                    always(),
                    [](Invocation& call) {
                      clamp_indices(call, c10::multiply_integers(call.integers("output_size")));
                    }}}},
        {.issue = "pytorch#163962",
         .summary =
             "linalg.solve of a singular matrix fails an internal assertion, in place of the usual error",
         .also = {"pytorch#165254", "tensorly/tensorly#609"},
         .survey = 5,
         .run = refuse_singular_matrix,
         .control = "linalg_solve(A=f32[2,2]:definite,B=f32[2,1])",
         .symptom = raised("INTERNAL ASSERT"),
         .fault = {{{"_linalg_solve_ex"},
                    always(),
                    changes([](const Tensor& info) { return info.masked_fill(info.gt(0), -2); },
                            3)}}},
    });

} // namespace
} // namespace mpsgate::suites::regressions
