// Arguments that a kernel ignores or misreads.

#include <torch/csrc/autograd/custom_function.h>

#include "suites/regressions/regression.h"

namespace mpsgate::suites::regressions {
namespace {

bool has_negative_dim(const Invocation& call) {
  return std::ranges::any_of(call.integers("dim"), [](auto dim) { return dim < 0; });
}

// A backend may refuse dropout; it may not accept and ignore it.
Outcome attention_drops_out(const Context& context) {
  auto input = at::linspace(-1, 1, 64).view({1, 2, 4, 8}).to(context.device);
  auto plain = at::scaled_dot_product_attention(input, input, input).cpu();
  try {
    auto dropped = at::scaled_dot_product_attention(input, input, input, {}, 0.5);
    if (dropped.cpu().allclose(plain, 1e-3, 1e-3)) {
      return Outcome::fail("values", "dropout of 0.5 changed nothing");
    }
  } catch (const c10::Error&) {
    return Outcome::pass("dropout is refused");
  }
  return Outcome::pass();
}

void extend_last_bag(Invocation& call) {
  auto offsets = call.tensor("offsets").clone();
  offsets[-1] = call.tensor("indices").numel();
  call.set("offsets", offsets);
}

bool skips_input_gradient(const Invocation& call) {
  auto wanted = call.argument("output_mask").toBoolList();
  return !wanted[0] && wanted[1];
}

// sum merges outer dims to reach rank 4, and a negative dim is then misplaced.
bool counts_back_into_outer_dims(const Invocation& call) {
  return std::ranges::any_of(call.integers("dim"), [](auto dim) { return dim <= -3; });
}

Outcome drop_every_unit(const Context& context) {
  auto matrix = at::ones({4, 1}, context.device);
  auto state = at::zeros({2, 1, 1}, context.device);
  auto results =
      at::lstm(at::ones({1, 1, 1}, context.device), {state, state},
               {matrix, matrix, matrix, matrix}, /*has_biases=*/false, /*num_layers=*/2,
               /*dropout=*/1, /*train=*/true, /*bidirectional=*/false, /*batch_first=*/false);
  return expect(std::get<0>(results), {0});
}

// Passes an LSTM's three results through, and sees which of them get a gradient.
struct NeedsOutputGradient : torch::autograd::Function<NeedsOutputGradient> {
  using Tensors = torch::autograd::variable_list;

  static Tensors forward(torch::autograd::AutogradContext* context,
                         const Tensor& output,
                         const Tensor& hidden,
                         const Tensor& cell) {
    context->set_materialize_grads(false);
    return {output.clone(), hidden.clone(), cell.clone()};
  }

  static Tensors backward(torch::autograd::AutogradContext* /*context*/, Tensors gradients) {
    TORCH_CHECK(gradients[0].defined(), "the LSTM's output has no gradient");
    return gradients;
  }
};

void require_output_gradient(Invocation& call) {
  call.proceed();
  auto& results = call.results();
  std::ranges::move(NeedsOutputGradient::apply(results[0].toTensor(), results[1].toTensor(),
                                               results[2].toTensor()),
                    results.begin());
}

Outcome differentiate_final_state(const Context& context) {
  auto matrix = at::zeros({4, 1}, context.device);
  auto hidden = at::zeros({1, 1, 1}, context.device);
  auto cell = at::ones({1, 1, 1}, context.device).requires_grad_();
  auto results =
      at::lstm(hidden, {hidden, cell}, {matrix, matrix}, /*has_biases=*/false, /*num_layers=*/1,
               /*dropout=*/0, /*train=*/true, /*bidirectional=*/false, /*batch_first=*/false);
  std::get<2>(results).sum().backward();
  return expect(cell.grad(), {0.5});
}

bool has_two_unequal_strides(const Invocation& call) {
  auto strides = call.integers("stride");
  return strides.size() == 2 && strides[0] != strides[1];
}

const bool added_arguments = add(
    "ignored arguments",
    {
        {.issue = "pytorch#107116",
         .summary = "std takes every negative dim for the last one",
         .releases = "1.14 nightly",
         .call = "std.correction(self=f32[2,3,4],dim=[-2])",
         .control = "std.correction(self=f32[2,3,4],dim=[1])",
         .symptom = {"metadata"},
         .fault = {{{"std"},
                    [](const Invocation& call) {
                      return call.integers("dim").size() == 1 && has_negative_dim(call);
                    },
                    ignores("dim", std::vector<std::int64_t>{-1})}}},
        {.issue = "pytorch#92329",
         .summary = "cumsum refuses a negative dim",
         .call = "cumsum(self=f32[2,2]{1,2,3,4},dim=-1)",
         .right = {1, 3, 3, 7},
         .control = "cumsum(self=f32[2,2],dim=1)",
         .symptom = raised("Expected dim"),
         .fault = {{{"cumsum"}, has_negative_dim, raises("Expected dim to be 0 or more")}}},
        {.issue = "pytorch#91198",
         .summary = "var leaves out Bessel's correction by default",
         .also = {"pytorch#91203"},
         .releases = "1.13.1",
         .call = "var.correction(self=f32[10]{0,1,2,3,4,5,6,7,8,9})",
         .right = {9.1667},
         .control = "var.correction(self=f32[10],correction=1)",
         .symptom = got("[8.25]"),
         .fault =
             {{{"var"}, !given("correction") && !given("unbiased"), ignores("correction", 0)}}},
        {.issue = "pytorch#184126",
         .summary = "attention ignores its dropout probability",
         .run = attention_drops_out,
         .control =
             "scaled_dot_product_attention(query=f32[1,2,4,8]:-1..1,key=f32[1,2,4,8]:-1..1,value=f32[1,2,4,8])",
         .symptom = {"values", "changed nothing"},
         .fault = {{{"scaled_dot_product_attention"},
                    [](const Invocation& call) {
                      return call.argument("dropout_p").toDouble() > 0;
                    },
                    ignores("dropout_p", 0.0)}}},
        {.issue = "pytorch#190062",
         .summary =
             "embedding_bag ignores the final offset under include_last_offset, and scale_grad_by_freq",
         .also = {"pytorch#190060", "pytorch#190061"},
         .releases = "2.13.0",
         .run =
             [](const Context& context) {
               auto weight = at::arange(3.0).view({3, 1}).to(context.device).requires_grad_();
               auto bags = std::get<0>(at::embedding_bag(
                   weight, at::tensor({1, 1, 2}, at::kLong).to(context.device),
                   at::tensor({0, 2}, at::kLong).to(context.device), false, 0, false, {}, true));
               auto scaled = std::get<0>(
                   at::embedding_bag(weight, at::tensor({1, 1}, at::kLong).to(context.device),
                                     at::tensor({0}, at::kLong).to(context.device), true));
               scaled.sum().backward();
               return expect(at::cat({bags[0], weight.grad()[1]}), {2, 1});
             },
         .control =
             "embedding_bag(weight=f32[3,4],indices=i64[3]{0,1,2},offsets=i64[2]{0,3},include_last_offset=True)",
         .symptom = got("[4, 2]"),
         .fault = {{{"_embedding_bag", "_embedding_bag_forward_only"},
                    flag("include_last_offset"),
                    extend_last_bag},
                   {{"_embedding_bag_backward", "_embedding_bag_dense_backward"},
                    flag("scale_grad_by_freq"),
                    ignores("scale_grad_by_freq", false)}}},
        {.issue = "pytorch#183825",
         .summary = "layer norm's parameter gradients are wrong when its input needs no gradient",
         .survey = 1,
         .call =
             "layer_norm(input=f32[2,4],normalized_shape=[4],weight=f32[4]:grad,bias=f32[4]:grad)/grad",
         .control =
             "layer_norm(input=f32[2,4]:grad,normalized_shape=[4],weight=f32[4]:grad,bias=f32[4]:grad)/grad",
         .symptom = {"gradient"},
         .fault = {{{"native_layer_norm_backward"}, skips_input_gradient, changes(garbled, 1)}}},
        {.issue = "pytorch#87780",
         .summary = "softplus aborts when beta is an integer, as it is by default",
         .releases = "1.13 nightly",
         .survey = 2,
         .call = "softplus(self=f32[1]{0})",
         .right = {0.69315},
         .control = "softplus(self=f32[1],beta=1.5,threshold=20.0)",
         .symptom = aborted("not broadcast compatible"),
         .fault = {{{"softplus"},
                    [](const Invocation& call) { return call.argument("beta").isInt(); },
                    aborts("input types f32 and i64 are not broadcast compatible")}}},
        {.issue = "pytorch#175192",
         .summary = "both gradients of linalg.solve are wrong, while its result is right",
         .releases = "2.10.0",
         .survey = 2,
         .call = "linalg_solve(A=f32[3,4,4]:definite:grad,B=f32[3,4,2]:grad)/grad",
         .control = "linalg_solve(A=f32[3,4,4]:definite,B=f32[3,4,2])",
         .symptom = {"gradient"},
         .fault = {{{"linalg_solve"},
                    where("B", &Tensor::requires_grad),
                    changes_gradient("B", garbled)}}},
        {.issue = "pytorch#132732",
         .summary = "sum of a 5-D tensor over a negative outer dim adds the wrong elements",
         .releases = "2.4.0",
         .chips = "M1 Max",
         .survey = 3,
         .call = "sum.dim_IntList(self=f32[1,2,1,1,1]{1},dim=[-3])",
         .right = {1, 1},
         .control = "sum.dim_IntList(self=f32[1,2,1,1,1],dim=[2])",
         .fault = {{{"sum"}, rank_above(4) && counts_back_into_outer_dims, changes(garbled)}}},
        {.issue = "pytorch#190057",
         .summary = "an LSTM of several layers gives NaN for a dropout of 1",
         .releases = "2.13.0",
         .chips = "M5 Max",
         .survey = 3,
         .run = drop_every_unit,
         .control =
             "lstm.input(input=f32[1,1,1],hx=[f32[1,1,1],f32[1,1,1]],params=[f32[4,1],f32[4,1]],has_biases=False,num_layers=1,dropout=1.0,train=True,bidirectional=False,batch_first=False)",
         .symptom = got("[nan]"),
         .fault = {{{"lstm"},
                    flag("train") &&
                        [](const Invocation& call) {
                          return call.argument("dropout").toDouble() == 1 &&
                              call.integers("num_layers").at(0) > 1;
                        },
                    gives(NAN)}}},
        {.issue = "pytorch#96416",
         .summary = "an LSTM's backward pass raises when only its final state has a gradient",
         .survey = 4,
         .run = differentiate_final_state,
         .control =
             "lstm.input(input=f32[2,1,1]:-1..1,hx=[f32[1,1,1],f32[1,1,1]],params=[f32[4,1]:-1..1,f32[4,1]:-1..1],has_biases=False,num_layers=1,dropout=0.0,train=True,bidirectional=False,batch_first=False)",
         .symptom = raised("output has no gradient"),
         .fault = {{{"lstm"}, any_input(&Tensor::requires_grad), require_output_gradient}}},
        {.issue = "pytorch#83180",
         .summary = "conv2d is wrong when its two strides differ",
         .releases = "1.13 nightly",
         .survey = 4,
         .call = "conv2d(input=f32[1,1,3,6],weight=f32[1,1,3,3],stride=[1,2])",
         .control = "conv2d(input=f32[1,1,3,6],weight=f32[1,1,3,3],stride=[2,2])",
         .fault =
             {{{"convolution"}, !flag("transposed") && has_two_unequal_strides, changes(garbled)}}},
        {.issue = "pytorch#84962",
         .summary =
             "batch norm in training, with no weight or bias, gives results about a seventh too small",
         .releases = "1.13 nightly",
         .survey = 5,
         .call =
             "batch_norm(input=f32[2,3,2,2],weight=None,bias=None,running_mean=f32[3],running_var=f32[3]:1..2,training=True,momentum=0.1,eps=1e-05,cudnn_enabled=False)",
         .control =
             "batch_norm(input=f32[2,3,2,2],weight=f32[3],bias=f32[3],running_mean=f32[3],running_var=f32[3]:1..2,training=True,momentum=0.1,eps=1e-05,cudnn_enabled=False)",
         .fault = {{{"native_batch_norm", "_native_batch_norm_legit"},
                    flag("training") && !given("weight") && !given("bias"),
                    changes([](const Tensor& result) { return result * 0.86; })}}},
        {.issue = "pytorch#87579",
         .summary =
             "the backward pass of a batch-first LSTM takes the sequence length for the batch size, and aborts",
         .releases = "1.14 nightly",
         .survey = 5,
         .call =
             "lstm.input(input=f32[2,3,1]:-1..1,hx=[f32[1,2,1],f32[1,2,1]],params=[f32[4,1]:-1..1:grad,f32[4,1]:-1..1:grad],has_biases=False,num_layers=1,dropout=0.0,train=True,bidirectional=False,batch_first=True)/grad",
         .control =
             "lstm.input(input=f32[3,2,1]:-1..1,hx=[f32[1,2,1],f32[1,2,1]],params=[f32[4,1]:-1..1:grad,f32[4,1]:-1..1:grad],has_biases=False,num_layers=1,dropout=0.0,train=True,bidirectional=False,batch_first=False)/grad",
         .symptom = aborted("not broadcast compatible"),
         .fault = {{{"lstm"},
                    flag("batch_first") && any_input(&Tensor::requires_grad) &&
                        where("input",
                              [](const Tensor& input) { return input.size(0) != input.size(1); }),
                    aborts_in_backward("the states' shapes are not broadcast compatible")}}},
    });

} // namespace
} // namespace mpsgate::suites::regressions
