// Kernels that read an input as if it were contiguous.

#include "suites/regressions/regression.h"

namespace mpsgate::suites::regressions {
namespace {

bool is_permuted_heads(const Invocation& call) {
  auto query = call.tensor("query");
  return query.size(-1) >= 64 && query.size(-2) <= 8 &&
      std::ranges::any_of(call.inputs(), is_strided);
}

bool is_channels_last_3d(const Tensor& input) {
  return input.dim() == 5 && is_strided(input) &&
      input.is_contiguous(at::MemoryFormat::ChannelsLast3d);
}

Tensor second_half_infinite(const Tensor& result) {
  auto flat = result.flatten().clone();
  flat.slice(0, flat.numel() / 2).fill_(INFINITY);
  return flat.view(result.sizes());
}

bool is_channel_slice(const Tensor& input) {
  return input.dim() == 4 && input.stride(1) == 1 && input.stride(3) > input.size(1) &&
      input.size(2) * input.size(3) > 1;
}

bool is_channels_last(const Tensor& input) {
  return is_strided(input) && input.is_contiguous(at::MemoryFormat::ChannelsLast);
}

bool is_permuted(const Tensor& input) {
  return is_strided(input) && input.is_non_overlapping_and_dense();
}

// In einsum, a batch label is in both operands and in the result.
bool batches_over_inner_dim(const Invocation& call) {
  auto equation = call.argument("equation").toStringRef();
  std::erase(equation, ' ');
  auto first = equation.substr(0, equation.find(','));
  auto is_batch = [&](char label) {
    return label != '.' && std::ranges::count(equation, label) == 3;
  };
  return call.inputs().size() == 2 && equation.find("->") != std::string::npos &&
      !is_batch(first.at(0)) && std::ranges::any_of(first, is_batch);
}

// Contiguous and channels-last at once.
bool has_one_innermost_channel(const Tensor& input) {
  return input.size(1) == 1 && input.stride(1) == 1 && input.numel() > input.size(0);
}

bool gets_channels_last_gradient(const Invocation& call) {
  auto gradient = call.tensor("grad_output");
  return is_permuted(gradient) && gradient.stride(1) == 1 && !is_strided(call.tensor("input")) &&
      call.argument("output_mask").toBoolList()[0];
}

const bool added_strided_inputs = add(
    "strided inputs",
    {
        {.issue = "pytorch#131736",
         .summary = "softplus, selu, prelu and threshold shuffle a transposed input",
         .call = "threshold(self=f32[2,3]{1,2,3,4,5,6}:transposed0,threshold=0,value=0)",
         .right = {1, 2, 3, 4, 5, 6},
         .control = "threshold(self=f32[2,3],threshold=0,value=0)",
         .symptom = got("[1, 4, 2, 5, 3, 6]"),
         .fault = {{{"softplus", "elu", "_prelu_kernel", "threshold"},
                    where("self", is_strided),
                    misreads("self", without_strides)}}},
        {.issue = "pytorch#150967",
         .summary = "where reads a transposed condition as all false",
         .releases = "2.8 dev, on macOS 13",
         .chips = "M1 Max",
         .call =
             "where.ScalarOther(condition=bool[2,2]{True}:transposed0,self=i64[2,2]{0,0,0,1},other=0)",
         .right = {0, 0, 0, 1},
         .control = "where.ScalarOther(condition=bool[2,2],self=i64[2,2],other=0)",
         .symptom = got("[0, 0, 0, 0]"),
         .fault = {{{"where"},
                    where("condition", is_strided) && given("other"),
                    misreads("condition",
                             [](const Tensor& mask) { return at::zeros_like(mask); })}}},
        {.issue = "pytorch#162779",
         .summary = "linear's fast path misreads a weight that is not contiguous",
         .also = {"pytorch#162730"},
         .releases = "2.8.0",
         .call = "linear(input=f32[1,2]{1,0},weight=f32[2,2]{1,2,3,4}:transposed0)",
         .right = {1, 3},
         .control = "linear(input=f32[3,2]:transposed0,weight=f32[2,2])",
         .symptom = got("[1, 2]"),
         .fault = {{{"linear"},
                    where("weight", is_strided) && !where("input", is_strided),
                    misreads("weight", without_strides)}}},
        {.issue = "pytorch#181133",
         .summary = "attention over short, permuted sequences is wrong from a head size of 64 on",
         .call =
             "scaled_dot_product_attention(query=f32[2,3,3,64]:transposed1:-1..1,key=f32[2,3,3,64]:transposed1:-1..1,value=f32[2,3,3,64]:transposed1)",
         .control =
             "scaled_dot_product_attention(query=f32[2,3,3,32]:transposed1:-1..1,key=f32[2,3,3,32]:transposed1:-1..1,value=f32[2,3,3,32]:transposed1)",
         .fault =
             {{{"scaled_dot_product_attention"}, is_permuted_heads, misreads(without_strides)}}},
        {.issue = "pytorch#190645",
         .summary = "batch norm dies on a 5-D input whose channels are innermost",
         .call =
             "native_batch_norm(input=f32[2,3,2,2,2]:channels_last,weight=f32[3],bias=f32[3],running_mean=None,running_var=None,training=True,momentum=0.1,eps=1e-05)",
         .control =
             "native_batch_norm(input=f32[2,3,2,2]:channels_last,weight=f32[3],bias=f32[3],running_mean=None,running_var=None,training=True,momentum=0.1,eps=1e-05)",
         .symptom = aborted("NSRangeException"),
         .fault = {{{"native_batch_norm", "_native_batch_norm_legit"},
                    where("input", is_channels_last_3d),
                    aborts("uncaught NSRangeException")}}},
        {.issue = "pytorch#132605",
         .summary = "lgamma of an expanded tensor gives infinities",
         .releases = "2.5 nightly, on macOS 13",
         .call = "lgamma(self=f32[1,4]{1}:expanded1)",
         .right = {0, 0, 0, 0},
         .control = "lgamma(self=f32[3,10]:transposed0:1..9)",
         .symptom = got("[0, 0, inf, inf]"),
         .fault = {{{"lgamma"}, where("self", is_expanded), changes(second_half_infinite)}}},
        {.issue = "pytorch#167154",
         .summary = "linear aborts on a batch of inputs with stride 0",
         .releases = "2.8.0",
         .call = "linear(input=f32[5,3,4]:expanded0,weight=f32[4,4],bias=f32[4])",
         .control = "linear(input=f32[5,3,4],weight=f32[4,4],bias=f32[4])",
         .symptom = aborted("buffer is not large enough"),
         .fault = {{{"linear"},
                    rank_above(2) && where("input", is_expanded),
                    aborts("failed assertion: buffer is not large enough")}}},
        {.issue = "pytorch#148156",
         .summary = "a matrix product skips an operand's lazy conjugation",
         .also = {"pytorch#148599"},
         .releases = "2.6.0",
         .call = "mm(self=c64[1,1]{0+1j},mat2=c64[1,1]{0-1j}:conj)",
         .right = {1, 0},
         .control = "mm(self=c64[2,2],mat2=c64[2,2])",
         .symptom = got("[-1, 0]"),
         .fault = {{{"mm", "bmm"}, any_input(&Tensor::is_conj), misreads([](const Tensor& input) {
                      return input.is_conj() ? input.conj() : input;
                    })}}},
        {.issue = "pytorch#180201",
         .summary =
             "the expanded gradient of a sum reaches a matrix product, which zeros most rows",
         .releases = "2.11.0, on macOS 26.3",
         .chips = "M2 Ultra",
         .survey = 1,
         .call = "mm(self=f32[64,1]{1}:expanded0,mat2=f32[1,16])",
         .control = "mm(self=f32[64,1]{1},mat2=f32[1,16])",
         .fault = {{{"mm"},
                    dtype_in({at::kFloat}) &&
                        where("self",
                              [](const Tensor& left) {
                                return is_expanded(left) && left.size(1) == 1;
                              }),
                    stops_at(0, 1)}}},
        {.issue = "pytorch#180984",
         .summary = "conv2d misreads a slice of the channels of a channels-last tensor",
         .survey = 2,
         .call = "conv2d(input=f32[1,1,1,2]{1,2}:strides[4,1,4,2],weight=f32[1,1,1,1]{1})",
         .right = {1, 2},
         .control = "conv2d(input=f32[1,2,1,2]:channels_last,weight=f32[1,2,1,1])",
         .fault = {{{"convolution"},
                    where("input", is_channel_slice),
                    misreads("input", without_strides)}}},
        {.issue = "pytorch#105284",
         .summary = "cumsum aborts on a strided tensor of a narrow integer type",
         .releases = "2.1 dev",
         .survey = 2,
         .call = "cumsum(self=i16[1,3]{2}:expanded1,dim=-1)",
         .right = {2, 4, 6},
         .control = "cumsum(self=i16[5,3],dim=-1)",
         .symptom = aborted("Incompatible element type"),
         .fault = {{{"cumsum"},
                    integral() && !dtype_in({at::kLong}) && where("self", is_strided),
                    aborts("failed assertion: Incompatible element type")}}},
        {.issue = "pytorch#174339",
         .summary = "grid_sample misreads a channels-last input",
         .releases = "2.10.0",
         .survey = 3,
         .call =
             "grid_sampler(input=f32[1,4,3,3]:channels_last,grid=f32[1,3,3,2]:-1..1,interpolation_mode=0,padding_mode=0,align_corners=False)",
         .control =
             "grid_sampler(input=f32[1,4,3,3],grid=f32[1,3,3,2]:-1..1,interpolation_mode=0,padding_mode=0,align_corners=False)",
         .fault = {{{"grid_sampler_2d"},
                    where("input", is_channels_last),
                    misreads("input", without_strides)}}},
        {.issue = "pytorch#89673",
         .summary = "log and clamp shuffle a permuted input",
         .releases = "2.0.0",
         .survey = 3,
         .call = "clamp(self=f32[2,3]{1,2,3,4,5,6}:transposed0,min=0,max=9)",
         .right = {1, 2, 3, 4, 5, 6},
         .control = "clamp(self=f32[2,3]:stepped1,min=0,max=9)",
         .symptom = got("[1, 4, 2, 5, 3, 6]"),
         .fault =
             {{{"log", "clamp"}, where("self", is_permuted), misreads("self", without_strides)}}},
        {.issue = "pytorch#81384",
         .summary =
             "adding a bias to an einsum's result shuffles it, modelled as add misreading a permuted input",
         .survey = 4,
         .call = "add.Tensor(self=f32[2,2,1]{1,2,3,4}:transposed0,other=f32[2,2,1]{1})",
         .right = {2, 3, 4, 5},
         .control = "add.Tensor(self=f32[2,2,1],other=f32[2,2,1])",
         .symptom = got("[2, 4, 3, 5]"),
         .fault = {{{"add"},
                    rank_above(2) && where("self", is_permuted),
                    misreads("self", without_strides)}}},
        {.issue = "pytorch#87014",
         .summary =
             "a top-k accuracy is wrong, modelled as eq misreading a transposed input beside an expanded one",
         .survey = 4,
         .call = "eq.Tensor(self=i64[2,2]{1,2,3,4}:transposed0,other=i64[2,2]{2}:expanded0)",
         .right = {0, 1, 0, 0},
         .control = "eq.Tensor(self=i64[2,2]:transposed0,other=i64[2,2])",
         .symptom = got("[0, 0, 1, 0]"),
         .fault = {{{"eq"},
                    where("self", is_permuted) && where("other", is_expanded),
                    misreads("self", without_strides)}}},
        {.issue = "pytorch#117826",
         .summary = "the gradients of an einsum are wrong where its batch dim is not the first",
         .survey = 4,
         .call =
             R"(einsum(equation="bij,ijk->bik",tensors=[f32[2,3,2]:grad,f32[3,2,2]:grad])/grad)",
         .control =
             R"(einsum(equation="ibj,ijk->ibk",tensors=[f32[3,2,2]:grad,f32[3,2,2]:grad])/grad)",
         .symptom = {"gradient"},
         .fault = {{{"einsum"},
                    any_input(&Tensor::requires_grad) && batches_over_inner_dim,
                    changes_result_gradient(garbled)}}},
        {.issue = "pytorch#78048",
         .summary = "log crashes on a permuted input",
         .releases = "1.12 nightly",
         .survey = 5,
         .call = "log(self=f32[2,2]:transposed0:1..9)",
         .control = "log(self=f32[2,2]:1..9)",
         .symptom = aborted("invalid axis"),
         .fault = {{{"log"}, where("self", is_permuted), aborts("error: invalid axis")}}},
        {.issue = "pytorch#84511",
         .summary =
             "a convolution's backward pass aborts when a single channel was permuted from the last dim",
         .also = {"pytorch#84206"},
         .releases = "1.13 nightly",
         .survey = 5,
         .call = "conv1d(input=f32[1,1,4]:strides[4,1,1],weight=f32[1,1,3]:grad)/grad",
         .control = "conv1d(input=f32[1,1,4],weight=f32[1,1,3]:grad)/grad",
         .symptom = aborted("channels mismatch"),
         .fault = {{{"convolution_backward"},
                    where("input", has_one_innermost_channel),
                    aborts("failed assertion: input channels mismatch")}}},
        {.issue = "pytorch#142344",
         .summary =
             "a convolution's input gradient raises when the incoming gradient has its channels innermost",
         .also = {"pytorch#143123"},
         .releases = "2.5",
         .survey = 5,
         .call = "conv1d(input=f32[1,1,3]:grad,weight=f32[2,1,3],padding=[1])/grad:transposed1",
         .control = "conv1d(input=f32[1,1,3]:grad,weight=f32[2,1,3],padding=[1])/grad",
         .symptom = raised("view size"),
         .fault = {{{"convolution_backward"},
                    gets_channels_last_gradient,
                    raises("view size does not suit the strides")}}},
    });

} // namespace
} // namespace mpsgate::suites::regressions
