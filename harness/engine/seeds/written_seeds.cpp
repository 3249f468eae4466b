#include "harness/engine/seeds/seeds.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/engine/calls/dtypes.h"

namespace mpsgate::engine {
namespace {

using Ids = std::vector<std::string>;

// clang-format off
constexpr std::array kSingleCalls{
    "_amp_foreach_non_finite_check_and_unscale_(self=[f32[5,3],f32[7]],found_inf=f32[1]{0},inv_scale=f32[1]{0.25})",
    "_amp_foreach_non_finite_check_and_unscale_(self=[f32[5,3],f32[7]:inf],found_inf=f32[1]{0},inv_scale=f32[1]{1})",
    "_amp_update_scale_(self=f32[1]{8},growth_tracker=i32[1]{2},found_inf=f32[1]{0},scale_growth_factor=2.0,scale_backoff_factor=0.5,growth_interval=3)",
    "_amp_update_scale_(self=f32[1]{8},growth_tracker=i32[1]{1},found_inf=f32[1]{1},scale_growth_factor=2.0,scale_backoff_factor=0.5,growth_interval=3)",
    "_assert_async(self=f32[]{1})",
    "_assert_async.msg(self=bool[]{True},assert_msg=\"never shown\")",
    "_batch_norm_with_update(input=f32[4,3,5]:grad,weight=f32[3]:grad,bias=f32[3]:grad,running_mean=f32[3],running_var=f32[3]:1..9,momentum=0.1,eps=1e-05)/grad",
    "convolution(input=f32[2,4,7,6],weight=f32[6,2,3,2],bias=f32[6],stride=[1,2],padding=[1,0],dilation=[1,1],transposed=False,output_padding=[0,0],groups=2)",
    "_dirichlet_grad(x=f32[5,3]:0.1..0.9,alpha=f32[5,3]:0.5..2,total=f32[5,3]:4..9)",
    "_efficientzerotensor(size=[3,5])",
    "_reshape_alias(self=f32[4,6],size=[6,4],stride=[4,1])",
    "_sample_dirichlet(self=f32[400,3]:0.5..4)",
    "_standard_gamma(self=f32[40,30]:0.2..4)",
    "_standard_gamma_grad(self=f32[5,3]:0.5..9,output=f32[5,3]:0.5..9)",
    "_to_copy(self=f32[3,4,5],dtype=f16)",
    "_weight_norm_interface(v=f32[4,3,5],g=f32[4,1,1])",
    "_upsample_bicubic2d_aa.vec(input=f32[2,3,9,7],output_size=[4,11],align_corners=False)",
    "_upsample_bicubic2d_aa(self=f32[2,3,9,7],output_size=[4,11],align_corners=False)",
    "copy_(self=f32[3,4,5],src=f32[3,4,5])",
    "norm.ScalarOpt_dim_dtype(self=f32[3,4,5],p=2,dim=[1],keepdim=False,dtype=f32)",
    "_unique(self=f32[5,7]:halves,return_inverse=True)",
    "_weight_int8pack_mm(self=f32[8,64]:-1..1,mat2=i8[32,64],scales=f32[32]:0..1)",
    "_weight_int8pack_mm(self=f32[1,128]:-1..1,mat2=i8[64,128],scales=f32[64]:0..1)",
    "_weight_int8pack_mm(self=f32[33,96]:-1..1,mat2=i8[96,96],scales=f32[96]:0..1)",
    "_weight_int8pack_mm(self=f16[12,64]:-1..1,mat2=i8[128,64],scales=f16[128]:0..1)",
    "_weight_norm(v=f32[4,3,5],g=f32[4,1,1],dim=0)",
    "_weight_norm(v=f32[4,3,5],g=f32[1,1,5],dim=2)",
    "_weight_norm(v=f32[1025,1,33],g=f32[1025,1,1],dim=0)",
    "_weight_norm(v=f32[2,4097],g=f32[2,1],dim=0)",
    "binomial(count=f32[40,30]{20},prob=f32[40,30]:0..1)",
    "clone(self=f32[2,3,4,5],memory_format=2)",
    "elu_backward(grad_output=f32[5,3],alpha=1.5,scale=1.25,input_scale=0.75,is_result=True,self_or_result=f32[5,3]:-1..1)",
    "index.Tensor(self=f32[5,4,3],indices=[bool[5,4]])",
    "index.Tensor(self=f32[5,4,3],indices=[i64[6]:0..4,None,i64[6]:0..2])",
    "index_put(self=f32[5,4,3],indices=[None,i64[2]{3,0}],values=f32[5,2,3])",
    "index_put(self=f32[5,4,3],indices=[i64[9]:0..4,i64[9]:0..3],values=f32[9,3],accumulate=True)",
    "index_put(self=f32[5,4],indices=[bool[5,4]],values=f32[])",
    "is_set_to(self=f32[3,4],tensor=f32[3,4])",
    "is_set_to(self=f32[3,4],tensor=f32[3,4]:same0)",
    "native_dropout(input=f32[40,30],p=0.3,train=True)",
    "poisson(self=f32[40,30]:0..9)",
    "random_(self=f32[40,30])",
    "random_.from(self=i64[40,30],from=-3,to=9)",
    "random_.to(self=i64[40,30],to=9)",
    "randperm(n=13)",
    "rand(size=[40,30])",
    "range.step(start=1,end=9,step=0.5)",
    "arange.start_step(start=-3,end=70000,step=1)",
    "repeat_interleave.Tensor(repeats=i32[5]{1,0,3,2,1})",
    "set_(self=f32[3,4])",
    "set_.source_Tensor(self=f32[3,4],source=f32[5,2])",
};
// clang-format on

// An optimizer's lists of tensors of these sizes, with `words` on each.
std::string list_of(
    const std::vector<std::string>& sizes,
    std::string_view words = "") {
  return fmt::format(
      "[f32[{}]{}]", fmt::join(sizes, fmt::format("]{},f32[", words)), words);
}

// The flags of a fused optimizer take separate kernels.
void add_optimizers(Ids& ids, const Ids& sizes, std::string_view rate) {
  const auto state = list_of(sizes, ":0..1");
  Ids steps;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    steps.push_back(i % 2 == 0 ? "f32[]{3}" : "f32[]{1}");
  }
  for (bool first : {false, true}) {
    for (bool second : {false, true}) {
      auto shared = fmt::format(
          "{0},self={1},grads={1},weight_decay=0.1,maximize={2}", rate,
          list_of(sizes), second ? "True" : "False");
      const auto* flag = first ? "True" : "False";
      for (std::string_view op : {"_fused_adam_", "_fused_adamw_"}) {
        ids.push_back(
            fmt::format(
                "{}{},exp_avgs={},exp_avg_sqs={},max_exp_avg_sqs={},"
                "state_steps=[{}],beta1=0.9,beta2=0.999,eps=1e-8,amsgrad={})",
                op, shared, state, state, first ? state : "[]",
                fmt::join(steps, ","), flag));
      }
      for (const auto& momentum :
           {fmt::format(
                "{},momentum=0.9,dampening=0.0,nesterov={},is_first_step=False",
                state, flag),
            fmt::format(
                "{},momentum=0.9,dampening=0.25,nesterov=False,is_first_step={"
                "}",
                state, flag),
            fmt::format(
                "[],momentum=0.0,dampening=0.0,nesterov=False,is_first_step={}",
                flag)}) {
        ids.push_back(
            fmt::format(
                "_fused_sgd_{},momentum_buffer_list={})", shared, momentum));
      }
    }
  }
}

void add_optimizers(Ids& ids) {
  for (std::string_view rate :
       {"(lr=0.01", ".tensor_lr(lr=f32[]{0.01}",
        ".tensor_lr(lr=f32[]{0.01}:host"}) {
    add_optimizers(ids, {"5,3", "4099"}, rate);
  }
  // A launch takes 32 chunks of 2^16 elements. Here one launch ends between two
  // tensors, and the next within one.
  Ids many(64, "3");
  many.front() = "0";
  many.insert(many.end(), {"65537", "5"});
  add_optimizers(ids, many, "(lr=0.01");
}

// A recurrent layer's weights are multiples of its sizes, which no mutator can
// infer, so the layouts of a network are spelled out.
void add_recurrent(Ids& ids, std::string_view op, int gates, bool gradient) {
  const std::string_view grad = gradient ? ":grad" : "";
  // None of these draws random numbers.
  constexpr std::array kDropouts{
      "dropout=0.0,train=True", "dropout=0.0,train=True",
      "dropout=1.0,train=True", "dropout=0.5,train=False",
      "dropout=0.0,train=True"};
  for (int flags = 0; flags < 16; ++flags) {
    auto has = [flags](int bit) { return (flags >> bit & 1) != 0; };
    int directions = has(0) ? 2 : 1;
    int layers = has(1) ? 2 : 1;
    int hidden = flags % 3 == 0 ? 33 : 6;
    int batch = flags % 5 == 0 ? 1 : 3;
    int steps = flags % 7 == 0 ? 1 : 7;
    Ids weights;
    for (int cell = 0; cell < layers * directions; ++cell) {
      for (int inputs : {cell < directions ? 5 : hidden * directions, hidden}) {
        weights.push_back(
            fmt::format(
                "f32[{},{}]:-0.25..0.25{}", gates * hidden, inputs, grad));
      }
      weights.insert(
          weights.end(), has(2) ? 2 : 0,
          fmt::format("f32[{}]:-1..1{}", gates * hidden, grad));
    }
    auto state = fmt::format(
        "f32[{},{},{}]:-1..1{}", layers * directions, batch, hidden, grad);
    auto flag = [&](int bit) { return has(bit) ? "True" : "False"; };
    ids.push_back(
        fmt::format(
            "{}.input(input=f32[{},{},5]:-1..1{},hx={},params=[{}],has_biases={"
            "},"
            "num_layers={},{},bidirectional={},batch_first={}){}",
            op, has(3) ? batch : steps, has(3) ? steps : batch, grad,
            gates == 4 ? fmt::format("[{0},{0}]", state) : state,
            fmt::join(weights, ","), flag(2), layers,
            kDropouts.at(flags / 2 % kDropouts.size()), flag(0), flag(3),
            gradient ? "/grad" : ""));
  }
}

// A batched product, with its labels in every order.
void add_einsums(Ids& ids) {
  auto operand = [](std::string_view labels) {
    std::vector<int> sizes;
    for (char label : labels) {
      sizes.push_back(2 + label - 'a');
    }
    return fmt::format("f32[{}]:grad", fmt::join(sizes, ","));
  };
  std::string left = "abc";
  do {
    for (std::string_view right : {"acd", "dca"}) {
      ids.push_back(
          fmt::format(
              R"(einsum(equation="{},{}->{}",tensors=[{},{}])/grad)", left,
              right, right == "acd" ? "abd" : "bad", operand(left),
              operand(right)));
    }
  } while (std::ranges::next_permutation(left).found);
}

} // namespace

const Ids& written_seeds() {
  static const Ids all = [] {
    Ids ids(kSingleCalls.begin(), kSingleCalls.end());
    add_einsums(ids);
    add_optimizers(ids);
    for (bool gradient : {false, true}) {
      add_recurrent(ids, "lstm", 4, gradient);
      add_recurrent(ids, "gru", 3, gradient);
      add_recurrent(ids, "rnn_tanh", 1, gradient);
    }
    return ids;
  }();
  return all;
}

} // namespace mpsgate::engine
