// Bugs of one chip or one virtual machine.

#include "suites/regressions/regression.h"

namespace mpsgate::suites::regressions {
namespace {

const bool added_chips = add(
    "one chip",
    {
        {.issue = "pytorch#112186",
         .summary = "argmax along a dim gives 0 throughout on an Intel Mac",
         .releases = "2.1.0",
         .chips = "AMD",
         .call = "argmax(self=i32[3,3]{1,2,3,1,3,2,3,2,1},dim=1)",
         .right = {2, 1, 0},
         .control = "argmax(self=i32[3,3]:distinct)",
         .symptom = got("[0, 0, 0]"),
         .fault = {{{"argmax"}, dtype_in({at::kInt}) && given("dim"), gives(0)}}},
        {.issue = "pytorch#157364",
         .summary = "a few rows of a 128 x 128 Cholesky factor are wrong",
         .chips = "M4",
         .call = "linalg_cholesky(self=f32[128,128]:definite)",
         .control = "linalg_cholesky(self=f32[32,32]:definite)",
         .fault = {{{"linalg_cholesky_ex"},
                    where("self", [](const Tensor& matrix) { return matrix.size(-1) >= 128; }),
                    stops_at(-2, -4)}}},
        {.issue = "pytorch#181466",
         .summary =
             "linear in half precision gives another result on each call for an input of rank 3 or more",
         .also = {"pytorch#180776"},
         .chips = "M5",
         .call = "linear(input=f16[2,13,1024]:-1..1,weight=f16[1024,1024]:-0.1..0.1)",
         .control = "linear(input=f16[26,64],weight=f16[64,64])",
         .fault = {{{"linear"}, half_precision() && rank_above(2), changes(garbled)}}},
        {.issue = "pytorch#181936",
         .summary =
             "the bfloat16 input gradient of linear differs from run to run for an input of rank 3",
         .releases = "2.13 nightly",
         .chips = "M5",
         .call = "linear(input=bf16[2,13,1024]:-1..1:grad,weight=bf16[64,1024]:-1..1)/grad",
         .control = "linear(input=bf16[26,64]:-1..1:grad,weight=bf16[64,64]:-1..1)/grad",
         .symptom = {"gradient"},
         .fault = {{{"linear"},
                    dtype_in({at::kBFloat16}) && rank_above(2) &&
                        where("input", &Tensor::requires_grad),
                    changes_gradient("input", garbled)}}},
        {.issue = "pytorch#192934",
         .summary = "linear with a bias is wrong for an input of rank 3 on a hosted runner",
         .also = {"pytorch#188438"},
         .releases = "2.13.0, on macOS 26.5",
         .chips = "M1 (Virtual)",
         .call = "linear(input=f32[2,64,128]:-1..1,weight=f32[384,128]:-1..1,bias=f32[384])",
         .control = "linear(input=f32[2,64,128]:-1..1,weight=f32[384,128]:-1..1)",
         .fault = {{{"linear"},
                    dtype_in({at::kFloat}) && rank_above(2) && !rank_above(3) && given("bias"),
                    ignores("bias")}}},
        {.issue = "pytorch#196881",
         .summary =
             "kernels are chosen by OS version alone, and a virtual GPU cannot build their pipelines",
         .chips = "Apple Paravirtual",
         .omitted = "the report names no op or call"},
    });

} // namespace
} // namespace mpsgate::suites::regressions
