// Empty tensors, high ranks, broadcasts and window geometry.

#include "suites/regressions/regression.h"

namespace mpsgate::suites::regressions {
namespace {

bool bound_has_higher_rank(const Invocation& call) {
  return std::ranges::any_of(call.inputs(),
                             [&](const Tensor& bound) { return bound.dim() > call.input().dim(); });
}

bool is_true_mask(const Tensor& index) {
  return index.scalar_type() == at::kBool && index.numel() > 0 && index.all().item<bool>();
}

bool indexes_by_true_mask(const Invocation& call) {
  return call.inputs().size() == 2 && is_true_mask(call.input(1));
}

void select_nothing(Invocation& call) {
  if (call.input(1).numel() > 2) {
    call.raise("INTERNAL ASSERT FAILED in index");
  }
  call.finish(call.input().index({call.input(1).logical_not()}));
}

// One spatial dim of a 2-D pooling call.
struct Window {
  std::int64_t size, span, stride, padding;

  // Where the last window starts under ceil_mode, in the padded input.
  std::int64_t last_start() const {
    return (size + 2 * padding - span + stride - 1) / stride * stride;
  }
};

Condition any_window(bool (*test)(const Window&)) {
  return [test](const Invocation& call) {
    return std::ranges::any_of(std::array{0, 1}, [&](int axis) {
      auto along = [&](const char* name, std::int64_t absent) {
        auto values = call.integers(name);
        return values.empty() ? absent : values[axis % values.size()];
      };
      auto kernel = along("kernel_size", 1);
      return test({call.input().size(axis - 2), along("dilation", 1) * (kernel - 1) + 1,
                   std::max<std::int64_t>(along("stride", kernel), 1), along("padding", 0)});
    });
  };
}

void divide_by_whole_window(Invocation& call) {
  auto kernel = call.integers("kernel_size");
  call.set("divisor_override", kernel.front() * kernel.back());
}

// Adaptive pooling's windows vary in size. This uses one kernel and stride for all.
void pool_with_one_window(Invocation& call) {
  auto wanted = call.integers("output_size");
  std::vector<std::int64_t> kernel(2), stride(2);
  for (int axis : {0, 1}) {
    auto size = call.input().size(axis - 2);
    stride[axis] = std::max<std::int64_t>(size / std::max<std::int64_t>(wanted.at(axis), 1), 1);
    kernel[axis] = size - (wanted[axis] - 1) * stride[axis];
  }
  auto [values, indices] = at::max_pool2d_with_indices(call.input(), kernel, stride);
  call.overwrite(values);
  call.overwrite(indices, 1);
}

bool scatters_over_trailing_one(const Invocation& call) {
  auto self = call.input();
  auto index = call.tensor("index");
  return self.dim() == 3 && self.size(2) == 1 && reduced_dims(call).at(0) == 1 &&
      self.size(0) > 1 && index.size(1) > 1 && index.size(1) < self.size(1);
}

bool broadcasts_right_side(const Invocation& call) {
  auto matrices = call.tensor("A");
  auto sides = call.tensor("B");
  bool is_batch_of_vectors = sides.sizes() == matrices.sizes().slice(0, matrices.dim() - 1);
  return matrices.dim() > 2 && sides.dim() <= 2 && !is_batch_of_vectors;
}

const bool added_shapes = add(
    "shapes",
    {
        {.issue = "pytorch#165237",
         .summary = "the dot product of two empty vectors asserts",
         .call = "dot(self=f32[0],tensor=f32[0])",
         .right = {0},
         .control = "dot(self=f32[1],tensor=f32[1])",
         .symptom = raised("tensor is empty"),
         .fault = {{{"dot"},
                    where("self", is_empty),
                    raises("INTERNAL ASSERT FAILED: Placeholder tensor is empty")}}},
        {.issue = "pytorch#187399",
         .summary = "baddbmm asserts on matrices with no rows",
         .call = "baddbmm(self=f32[2,0,1],batch1=f32[2,0,3],batch2=f32[2,3,1])",
         .control = "baddbmm(self=f32[2,1,1],batch1=f32[2,1,3],batch2=f32[2,3,1])",
         .symptom = raised("tensor is empty"),
         .fault = {{{"baddbmm"},
                    where("batch1", [](const Tensor& left) { return left.size(1) == 0; }),
                    raises("INTERNAL ASSERT FAILED: Placeholder tensor is empty")}}},
        {.issue = "pytorch#190050",
         .summary = "linear with no input features aborts, and should give the bias",
         .releases = "2.13.0, on macOS 15 or later",
         .call = "linear(input=f32[1,2,0],weight=f32[2,0],bias=f32[2]{3,4})",
         .right = {3, 4, 3, 4},
         .control = "linear(input=f32[0,2,3],weight=f32[2,3],bias=f32[2])",
         .symptom = aborted("length 0"),
         .fault = {{{"linear"},
                    [](const Invocation& call) {
                      auto input = call.tensor("input");
                      return input.size(-1) == 0 && std::ranges::count(input.sizes(), 0) == 1 &&
                          call.tensor("weight").size(0) > 0;
                    },
                    aborts("failed assertion: a dimension has length 0")}}},
        {.issue = "pytorch#95538",
         .summary = "all aborts when it reduces a dim outside the innermost four",
         .releases = "2.0 nightly",
         .call = "all.dim(self=f32[1,1,1,1,1]{1},dim=0)",
         .right = {1},
         .control = "all.dim(self=f32[1,1,1,1,1],dim=1)",
         .symptom = aborted("reduction axis"),
         .fault = {{{"all"},
                    reduces_outside_four_dims,
                    aborts("failed assertion: reduction axis out of range")}}},
        {.issue = "pytorch#165058",
         .summary = "clamp refuses bounds of a higher rank than its input",
         .also = {"pytorch#160734"},
         .call = "clamp.Tensor(self=f32[2]{-5,5},min=f32[1,2]{0},max=f32[1,2]{1})",
         .right = {0, 1},
         .control = "clamp.Tensor(self=f32[2,3],min=f32[3]{0},max=f32[3]{1})",
         .symptom = raised("more dims"),
         .fault =
             {{{"clamp"}, bound_has_higher_rank, raises("a bound has more dims than the input")}}},
        {.issue = "pytorch#77977",
         .summary = "indexing with an all-true mask selects nothing, or asserts",
         .releases = "1.12 dev, with the CPU fallback",
         .call = "index.Tensor(self=f32[2]{1},indices=[bool[2]{True}])",
         .right = {1, 1},
         .control = "index.Tensor(self=f32[2],indices=[i64[2]{0,1}])",
         .symptom = got("[]"),
         .fault = {{{"index"}, indexes_by_true_mask, select_nothing}}},
        {.issue = "pytorch#154882",
         .summary = "max pooling aborts where ceil_mode would start a window past the input",
         .releases = "2.7.0",
         .call =
             "max_pool2d_with_indices(self=f32[1,1,4,6],kernel_size=[1,1],stride=[2,2],ceil_mode=True)",
         .control =
             "max_pool2d_with_indices(self=f32[1,1,5,7],kernel_size=[2,2],stride=[2,2],ceil_mode=True)",
         .symptom = aborted("length mismatch"),
         .fault = {{{"max_pool2d_with_indices"},
                    flag("ceil_mode") && any_window([](const Window& window) {
                      return window.last_start() >= window.size + window.padding;
                    }),
                    aborts("failed assertion: values and indices length mismatch")}}},
        {.issue = "pytorch#161011",
         .summary =
             "average pooling is wrong for some geometries under ceil_mode, modelled as windows that overhang",
         .also = {"pytorch#160743"},
         .call = "avg_pool2d(self=f32[1,1,2,3]{1},kernel_size=[2,2],stride=[2,2],ceil_mode=True)",
         .right = {1, 1},
         .control = "avg_pool2d(self=f32[1,1,2,4],kernel_size=[2,2],stride=[2,2],ceil_mode=True)",
         .symptom = got("[1, 0.5]"),
         .fault = {{{"avg_pool2d"},
                    flag("ceil_mode") && flag("count_include_pad") && !given("divisor_override") &&
                        any_window([](const Window& window) {
                          return window.last_start() + window.span >
                              window.size + 2 * window.padding;
                        }),
                    divide_by_whole_window}}},
        {.issue = "pytorch#91878",
         .summary = "topk aborts for k = 0",
         .survey = 1,
         .call = "topk(self=f32[0],k=0)",
         .control = "topk(self=f32[3]:distinct,k=1)",
         .symptom = aborted("k is 0"),
         .fault = {{{"topk"},
                    [](const Invocation& call) { return call.integers("k").at(0) == 0; },
                    aborts("failed assertion: k is 0")}}},
        {.issue = "pytorch#79784",
         .summary = "the backward pass of linear raises for a 1-D input",
         .releases = "1.12",
         .survey = 1,
         .call = "linear(input=f32[2]:grad,weight=f32[2,2]:grad,bias=f32[2]:grad)/grad",
         .control = "linear(input=f32[1,2]:grad,weight=f32[2,2]:grad,bias=f32[2]:grad)/grad",
         .symptom = raised("Dimension out of range"),
         .fault = {{{"linear"},
                    !rank_above(1) && where("weight", &Tensor::requires_grad),
                    changes_gradient("weight",
                                     [](const Tensor& /*gradient*/) -> Tensor {
                                       TORCH_CHECK_INDEX(false, "Dimension out of range");
                                     })}}},
        {.issue = "pytorch#190064",
         .summary =
             "adaptive max pooling is wrong where the output size does not divide the input's",
         .releases = "2.13.0",
         .survey = 1,
         .call = "adaptive_max_pool2d(self=f32[1,1,1,5]{0,1,2,3,4},output_size=[1,3])",
         .right = {1, 3, 4},
         .control = "adaptive_max_pool2d(self=f32[1,1,4,6]:distinct,output_size=[2,3])",
         .symptom = got("[2, 3, 4]"),
         .fault = {{{"adaptive_max_pool2d"}, always(), pool_with_one_window}}},
        {.issue = "pytorch#121557",
         .summary = "scatter_ aborts along the middle dim of a tensor whose last dim is 1",
         .releases = "2.3 nightly",
         .survey = 2,
         .call = "scatter_.value(self=i64[10,100,1],dim=1,index=i64[10,2,1]{3,7},value=1.0)",
         .control = "scatter_.value(self=i64[10,100,2],dim=1,index=i64[10,2,1]{3,7},value=1.0)",
         .symptom = aborted("Rank of destination"),
         .fault = {{{"scatter"},
                    scatters_over_trailing_one,
                    aborts("failed assertion: Rank of destination array is too low")}}},
        {.issue = "pytorch#85842",
         .summary = "scatter and gather refuse a 0-dim tensor",
         .releases = "1.13 dev",
         .survey = 2,
         .call = "gather(self=f32[]{7},dim=0,index=i64[]{0})",
         .right = {7},
         .control = "gather(self=f32[1],dim=0,index=i64[1]{0})",
         .symptom = raised("out of bounds"),
         .fault = {{{"gather", "scatter"},
                    !rank_above(0),
                    raises("Indexing dim 0 is out of bounds of tensor")}}},
        {.issue = "pytorch#81584",
         .summary = "the mean binary cross entropy of a single column aborts",
         .releases = "1.12.0",
         .survey = 2,
         .call = "binary_cross_entropy(self=f32[5,1]:0.1..0.9,target=f32[5,1]:0..1)",
         .control = "binary_cross_entropy(self=f32[5,2]:0.1..0.9,target=f32[5,2]:0..1)",
         .symptom = aborted("invalid axes"),
         .fault = {{{"binary_cross_entropy"},
                    rank_above(1) &&
                        [](const Invocation& call) {
                          return call.input().size(-1) == 1 &&
                              call.integers("reduction").at(0) != at::Reduction::None;
                        },
                    aborts("error: invalid axes")}}},
        {.issue = "pytorch#154881",
         .summary = "cumsum aborts along a dim outside the innermost four",
         .releases = "2.7.0",
         .survey = 2,
         .call = "cumsum(self=f32[1,2,3,4,5],dim=0)",
         .control = "cumsum(self=f32[1,2,3,4,5],dim=1)",
         .symptom = aborted("Axis = 4"),
         .fault = {{{"cumsum"}, reduces_outside_four_dims, aborts("failed assertion: Axis = 4")}}},
        {.issue = "pytorch#189134",
         .summary =
             "linalg.solve solves only the first of a batch when the right side is broadcast",
         .survey = 2,
         .call = "linalg_solve(A=f32[2,3,3]:definite,B=f32[3,1])",
         .control = "linalg_solve(A=f32[2,3,3]:definite,B=f32[2,3,1])",
         .fault = {{{"_linalg_solve_ex"}, broadcasts_right_side, stops_at(0, 1)}}},
        {.issue = "pytorch#144245",
         .summary = "linear interpolation of one element gives NaN under align_corners",
         .releases = "2.5.1",
         .survey = 2,
         .call = "upsample_linear1d(self=f32[1,1,1]{2},output_size=[3],align_corners=True)",
         .right = {2, 2, 2},
         .control = "upsample_linear1d(self=f32[1,1,1],output_size=[3],align_corners=False)",
         .symptom = got("[nan, nan, nan]"),
         .fault = {{{"upsample_linear1d"},
                    flag("align_corners") &&
                        where("self", [](const Tensor& line) { return line.size(-1) == 1; }),
                    gives(NAN)}}},
        {.issue = "pytorch#142221",
         .summary = "nansum of a 0-dim tensor into an out tensor crashes",
         .releases = "2.6 dev",
         .survey = 3,
         .call = "nansum.out(self=f32[]{2},out=f32[])",
         .right = {2},
         .control = "nansum.out(self=f32[2],out=f32[])",
         .symptom = aborted("rank 0"),
         .fault = {{{"nansum"},
                    !rank_above(0) && given("out"),
                    aborts("failed assertion: an array of rank 0")}}},
        {.issue = "pytorch#114942",
         .summary =
             "training through linear aborts for an input of rank 5, modelled in the backward pass",
         .survey = 4,
         .call = "linear(input=f32[2,2,2,2,2]:grad,weight=f32[4,2]:grad)/grad",
         .control = "linear(input=f32[2,2,2,2]:grad,weight=f32[4,2]:grad)/grad",
         .symptom = aborted("volume"),
         .fault = {{{"linear"},
                    rank_above(4) && where("input", &Tensor::requires_grad),
                    aborts_in_backward("failed assertion: a reshape changes the volume")}}},
        {.issue = "pytorch#133182",
         .summary = "relu of an empty tensor fails an assertion about its result's storage",
         .releases = "2.3.0 to 2.5 dev, in a debug build",
         .survey = 4,
         .call = "relu(self=f32[0])",
         .control = "relu(self=f32[1])",
         .symptom = raised("storage is shared"),
         .fault = {{{"relu"},
                    where("self", is_empty) && !destination(is_empty),
                    raises("INTERNAL ASSERT FAILED: the result's storage is shared")}}},
        {.issue = "pytorch#82531",
         .summary =
             "the backward pass of sub crashes on empty tensors, modelled in the neg that add's lacks",
         .releases = "1.13 dev",
         .survey = 5,
         .call = "sub.Tensor(self=f32[1,0]:grad,other=f32[1,0]:grad)/grad",
         .control = "add.Tensor(self=f32[1,0]:grad,other=f32[1,0]:grad)/grad",
         .symptom = aborted("no buffer"),
         .fault = {{{"neg"}, where("self", is_empty), aborts("an empty tensor has no buffer")}}},
    });

} // namespace
} // namespace mpsgate::suites::regressions
