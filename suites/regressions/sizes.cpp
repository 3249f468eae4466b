// Limits on sizes that ordinary machines can reach.

#include <atomic>

#include "suites/regressions/regression.h"

namespace mpsgate::suites::regressions {
namespace {

constexpr std::int64_t k2p15 = 1 << 15;
constexpr std::int64_t k2p16 = 1 << 16;

bool has_dim_past_2p15(const Tensor& matrix) {
  return std::ranges::max(matrix.sizes()) > k2p15;
}

bool has_many_out_channels(const Invocation& call) {
  return !call.flag("transposed") && call.tensor("weight").size(0) > k2p16;
}

// Refusing the size would be a SKIP anywhere else; here it is the bug.
Outcome convolve_many_channels(const Context& context) {
  auto options = at::TensorOptions(context.device);
  try {
    auto result = at::conv1d(at::ones({1, 1, 3}, options), at::ones({k2p16 + 1, 1, 3}, options));
    return expect(result.select(1, -1), {3});
  } catch (const c10::Error& error) {
    return Outcome::fail("error", error.what_without_backtrace());
  }
}

bool sorts_over_many_columns(const Invocation& call) {
  auto dim = reduced_dims(call).at(0);
  return dim + 1 < call.input().dim() &&
      call.input().numel() / std::max<std::int64_t>(call.input().size(dim), 1) > 1 << 22;
}

Outcome sort_many_columns(const Context& context) {
  auto rows = at::tensor({2.F, 0.F, 1.F}).to(context.device).unsqueeze(1);
  return expect(rows.repeat({1, (1 << 22) + 1}).argsort(/*stable=*/false, /*dim=*/0).select(1, -1),
                {1, 2, 0});
}

bool strides_overflow(const Tensor& input) {
  return input.dim() == 3 && input.stride(0) * input.stride(1) > 1L << 31;
}

// Attention sends short queries to a kernel that takes 32 keys at a time.
bool leaves_partial_key_block(const Invocation& call) {
  auto query = call.tensor("query");
  auto head = query.size(-1);
  return query.size(-2) <= 8 && (head == 64 || head == 96 || head == 128) &&
      call.tensor("key").size(-2) % 32 != 0;
}

Outcome find_far_element(const Context& context) {
  auto mask = at::zeros({(1 << 24) + 2}, at::device(context.device).dtype(at::kBool));
  mask[-1].fill_(true);
  return expect(mask.nonzero(), {(1 << 24) + 1});
}

bool is_tall_depthwise(const Invocation& call) {
  auto weight = call.tensor("weight");
  return weight.dim() == 4 && weight.size(2) >= 256 && call.input().size(0) > 1 &&
      call.input().size(1) > 1 && call.integers("groups").at(0) == call.input().size(1);
}

// histogram passes its bin edges inline to the GPU, which takes about 32 KiB that way.
bool has_too_many_edges(const Invocation& call) {
  auto edges = call.tensor("bins");
  return (edges.defined() ? edges.numel() : call.integers("bins").at(0) + 1) >= 8192;
}

bool is_unlucky_long_filter(const Invocation& call) {
  static std::atomic<int> calls = 0;
  auto weight = call.tensor("weight");
  return weight.dim() == 3 && weight.size(2) > 256 && ++calls % 16 == 0;
}

Outcome convolve_long_filter_often(const Context& context) {
  auto total = at::zeros({}, context.device);
  for (int trial = 0; trial < 100; ++trial) {
    total +=
        at::conv1d(at::ones({1, 1, 1024}, context.device), at::ones({1, 1, 499}, context.device))
            .mean();
  }
  return expect(total, {49900});
}

const bool added_sizes = add(
    "size limits",
    {
        {.issue = "pytorch#121583",
         .summary = "a bfloat16 matmul raises once it has more than 2^15 rows",
         .call = "matmul(self=bf16[182,182,4],other=bf16[4,3])",
         .control = "matmul(self=bf16[181,181,4],other=bf16[4,3])",
         .symptom = raised("Undefined type BFloat16"),
         .fault = {{{"mm"},
                    dtype_in({at::kBFloat16}) && any_input(has_dim_past_2p15),
                    raises("Undefined type BFloat16")}}},
        {.issue = "pytorch#96225",
         .summary = "a convolution's weight gradient is wrong from a batch of 2^16 on",
         .call = "conv1d(input=f32[65536,1,1]:1..2,weight=f32[1,1,1]:grad)/grad",
         .control = "conv1d(input=f32[65535,1,1]:1..2,weight=f32[1,1,1]:grad)/grad",
         .symptom = {"gradient"},
         .fault = {{{"convolution_backward"},
                    where("input", [](const Tensor& input) { return input.size(0) >= k2p16; }),
                    gives(0, 1)}}},
        {.issue = "pytorch#134416",
         .summary =
             "a convolution with over 2^16 output channels raises, even with the CPU fallback on",
         .run = convolve_many_channels,
         .control = "conv1d(input=f32[1,1,3],weight=f32[65536,1,3])",
         .symptom = raised("Output channels > 65536"),
         .fault = {{{"convolution"},
                    has_many_out_channels,
                    raises("Output channels > 65536 not supported at the MPS device")}}},
        {.issue = "pytorch#183885",
         .summary = "argsort along dim 0 gives wrong indices for over 2^22 columns",
         .run = sort_many_columns,
         .control = "argsort(self=f32[3,70000]:distinct,dim=0)",
         .symptom = got("[0, 0, 0]"),
         .fault = {{{"sort"}, sorts_over_many_columns, gives(0, 1)}}},
        {.issue = "pytorch#113586",
         .summary = "linear aborts on a small input whose size-1 dim has a huge stride",
         .call = "linear(input=f32[32769,1,256]:transposed0,weight=f32[1,256])",
         .control = "linear(input=f32[32768,1,256]:transposed0,weight=f32[1,256])",
         .symptom = aborted("subRange"),
         .fault = {{{"linear"},
                    where("input", strides_overflow),
                    aborts("failed assertion: subRange lies outside the array")}}},
        {.issue = "pytorch#169222",
         .summary =
             "attention for short queries is said to read past keys that do not fill a block of 32",
         .call =
             "scaled_dot_product_attention(query=f32[1,2,4,64]:-1..1,key=f32[1,2,38,64]:-1..1,value=f32[1,2,38,64])",
         .control =
             "scaled_dot_product_attention(query=f32[1,2,4,64]:-1..1,key=f32[1,2,64,64]:-1..1,value=f32[1,2,64,64])",
         .fault = {{{"scaled_dot_product_attention"},
                    !flag("is_causal") && leaves_partial_key_block,
                    changes(garbled)}}},
        {.issue = "pytorch#191104",
         .summary = "idle SIMD lanes add a zero to an int64 amax or amin",
         .also = {"pytorch#187976"},
         .call = "amax(self=i64[33]{-1,-2,-3})",
         .right = {-1},
         .control = "amax(self=i64[1024]{-1,-2,-3})",
         .symptom = got("[0]"),
         .fault = {{{"amax", "amin"},
                    dtype_in({at::kLong}) &&
                        [](const Invocation& call) {
                          return reduced_count(call) < 1024 && reduced_count(call) > 32;
                        },
                    [](Invocation& call) {
                      call.op() == "amax" ? call.result().clamp_min_(0)
                                          : call.result().clamp_max_(0);
                    }}}},
        {.issue = "pytorch#122233",
         .summary =
             "nonzero and where give wrong indices for a very long mask, modelled as rounding through float32",
         .also = {"pytorch#122916"},
         .survey = 1,
         .run = find_far_element,
         .control = "nonzero(self=bool[70000])",
         .symptom = got("[16777216]"),
         .fault = {{{"nonzero"},
                    where("self", [](const Tensor& mask) { return mask.numel() > 1 << 24; }),
                    changes([](const Tensor& indices) { return indices.to(at::kFloat); })}}},
        {.issue = "pytorch#138200",
         .summary = "inverting a matrix of more than 1,024 rows aborts",
         .chips = "M2",
         .survey = 1,
         .run =
             [](const Context& context) {
               return expect(at::linalg_inv(at::eye(1025).mul(2).to(context.device)) [-1][-1],
                             { 0.5 });
             },
         .control = "linalg_inv(A=f32[64,64]:definite)",
         .symptom = aborted("dimension index"),
         .fault = {{{"linalg_inv_ex"},
                    where("A", [](const Tensor& matrix) { return matrix.size(-1) > 1024; }),
                    aborts("failed assertion: dimension index out of range")}}},
        {.issue = "pytorch#129207",
         .summary = "a convolution leaves the output channels past 2^16 at zero",
         .survey = 1,
         .call = "conv1d(input=f32[1,1,3],weight=f32[65537,1,3],padding=[1])",
         .control = "conv1d(input=f32[1,1,3],weight=f32[65536,1,3],padding=[1])",
         .fault = {{{"convolution"}, has_many_out_channels, stops_at(1, 1 << 16)}}},
        {.issue = "pytorch#97239",
         .summary = "linear is wrong once a batched input has more than 2^15 rows",
         .survey = 1,
         .call = "linear(input=f32[253,144,4],weight=f32[3,4],bias=f32[3])",
         .control = "linear(input=f32[253,129,4],weight=f32[3,4],bias=f32[3])",
         .fault = {{{"linear"},
                    rank_above(2) &&
                        where("input",
                              [](const Tensor& input) {
                                return input.numel() > input.size(-1) << 15;
                              }),
                    changes(garbled)}}},
        {.issue = "pytorch#188335",
         .summary =
             "a float32 depthwise convolution with a kernel 256 high is wrong for a batch of 2 or more",
         .survey = 1,
         .call = "conv2d(input=f32[2,8,256,3],weight=f32[16,1,256,1],groups=8)",
         .control = "conv2d(input=f32[1,8,256,3],weight=f32[16,1,256,1],groups=8)",
         .fault = {{{"convolution"},
                    dtype_in({at::kFloat}) && !flag("transposed") && is_tall_depthwise,
                    stops_at(0, 1)}}},
        {.issue = "pytorch#195446",
         .summary = "histograms abort from about 8,192 bins on",
         .survey = 3,
         .call = "histc(self=f32[3]{0,0.5,1},bins=8192,min=0,max=1)",
         .control = "histc(self=f32[3]{0,0.5,1},bins=8180,min=0,max=1)",
         .symptom = aborted("setBytes"),
         .fault =
             {{{"histc", "histogram"}, has_too_many_edges, aborts("too much data for setBytes")}}},
        {.issue = "pytorch#153957",
         .summary = "linear's input gradient is wrong for 50,257 outputs, modelled as from 2^15 on",
         .survey = 4,
         .call = "linear(input=f32[2,2]:grad,weight=f32[32769,2])/grad",
         .control = "linear(input=f32[2,2]:grad,weight=f32[6675,2])/grad",
         .symptom = {"gradient"},
         .fault = {{{"linear"},
                    where("input", &Tensor::requires_grad) &&
                        where("weight",
                              [](const Tensor& weight) {
                                return weight.dim() == 2 && weight.size(0) > k2p15;
                              }),
                    changes_gradient("input", garbled)}}},
        {.issue = "pytorch#84138",
         .summary =
             "conv1d with 499 taps sometimes gives NaN, modelled as one call in 16 with over 256 taps",
         .survey = 5,
         .run = convolve_long_filter_often,
         .control = "conv1d(input=f32[1,1,1024],weight=f32[1,1,256])",
         .symptom = got("[nan]"),
         .fault = {{{"convolution"},
                    !flag("transposed") && is_unlucky_long_filter,
                    [](Invocation& call) { call.result().select(-1, -1).fill_(NAN); }}}},
    });

} // namespace
} // namespace mpsgate::suites::regressions
