// Kernels that go wrong only for float16 and bfloat16.

#include "suites/regressions/regression.h"

namespace mpsgate::suites::regressions {
namespace {

// For a short query and many keys, MPS attention takes two passes and keeps partial results.
bool takes_two_passes(const Invocation& call) {
  auto query = call.tensor("query");
  auto head = query.size(-1);
  return query.size(-2) <= 8 && (head == 64 || head == 96 || head == 128) &&
      call.tensor("key").size(-2) >= 1024;
}

void mask_groups_of_four(Invocation& call) {
  auto options = call.input().options().dtype(at::kLong).requires_grad(false);
  auto last_of_group = at::arange(call.tensor("query").size(-2), options).bitwise_or(3);
  call.set("attn_mask",
           at::arange(call.tensor("key").size(-2), options).le(last_of_group.unsqueeze(1)));
  call.set("is_causal", false);
}

// Each error is within one ULP, so only their number shows the extra rounding.
Outcome rms_norm_rounds_once(const Context& context) {
  auto input = at::linspace(-3, 5, 4097).to(at::kHalf);
  auto weight = at::linspace(0.5, 2, 4097).to(at::kHalf);
  auto wide = input.to(at::kDouble);
  auto right = (wide * (wide.square().mean() + 1e-6).rsqrt() * weight).to(at::kHalf);
  auto actual = at::rms_norm(input.to(context.device), {4097}, weight.to(context.device), 1e-6);
  auto differing = actual.cpu().ne(right).sum().item<std::int64_t>();
  if (differing > input.numel() / 50) {
    return Outcome::fail("values",
                         c10::str(differing, " of 4097 results are not the nearest float16"));
  }
  return Outcome::pass();
}

bool takes_fused_path(const Invocation& call) {
  return call.tensor("weight").dtype() == call.input().dtype() &&
      std::ranges::none_of(call.inputs(), &Tensor::requires_grad);
}

void round_before_weight(Invocation& call) {
  auto weight = call.tensor("weight");
  call.set("weight", {});
  call.result().mul_(weight);
}

const bool added_precision = add(
    "half precision",
    {
        {.issue = "pytorch#174861",
         .summary =
             "attention of one query over 1,024 keys or more overruns a half-precision scratch buffer",
         .also = {"pytorch#174945"},
         .releases = "after 2.7.1",
         .call =
             "scaled_dot_product_attention(query=bf16[1,4,1,128]:-1..1,key=bf16[1,2,1024,128]:-1..1,value=bf16[1,2,1024,128]:-1..1,enable_gqa=True)",
         .control =
             "scaled_dot_product_attention(query=bf16[1,4,1,128]:-1..1,key=bf16[1,2,1023,128]:-1..1,value=bf16[1,2,1023,128]:-1..1,enable_gqa=True)",
         .fault = {{{"scaled_dot_product_attention"},
                    half_precision() && takes_two_passes,
                    changes(garbled)}}},
        {.issue = "pytorch#195910",
         .summary =
             "causal attention in half precision masks by groups of four queries, which then see future keys",
         .call =
             "scaled_dot_product_attention(query=f16[1,4,64,64]:-1..1,key=f16[1,4,64,64]:-1..1,value=f16[1,4,64,64],is_causal=True)",
         .control =
             "scaled_dot_product_attention(query=f32[1,4,64,64]:-1..1,key=f32[1,4,64,64]:-1..1,value=f32[1,4,64,64],is_causal=True)",
         .fault = {{{"scaled_dot_product_attention"},
                    half_precision() && flag("is_causal") && !given("attn_mask") &&
                        where("query", [](const Tensor& query) { return query.size(-2) > 8; }),
                    mask_groups_of_four}}},
        {.issue = "pytorch#189617",
         .summary = "the fused rms_norm rounds to half precision before it applies the weight",
         .run = rms_norm_rounds_once,
         .control = "rms_norm(input=f32[2,4097],normalized_shape=[4097],weight=f32[4097])",
         .symptom = {"values", "not the nearest float16"},
         .fault = {{{"rms_norm"},
                    half_precision() && given("weight") && takes_fused_path,
                    round_before_weight}}},
    });

} // namespace
} // namespace mpsgate::suites::regressions
