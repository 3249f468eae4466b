// Storage offsets, and scalars that live on the host.

#include "suites/regressions/regression.h"

namespace mpsgate::suites::regressions {
namespace {

bool is_offset_scalar(const Tensor& tensor) {
  return tensor.dim() == 0 && !tensor.is_cpu() && has_offset(tensor);
}

bool is_unaligned(const Tensor& tensor) {
  return tensor.is_contiguous() && tensor.numel() > 0 &&
      tensor.storage_offset() * tensor.element_size() % 4 != 0;
}

Outcome download_bool_slice(const Context& context) {
  auto host = at::zeros({2}, at::kBool);
  auto device = at::ones({2}, at::kBool).to(context.device);
  host.slice(0, 1).copy_(device.slice(0, 1));
  return expect(host, {0, 1});
}

bool is_host_tensor(const Tensor& tensor) {
  return is_host_scalar(tensor) && !tensor.unsafeGetTensorImpl()->is_wrapped_number();
}

// unsafe_chunk hides from autograd that its pieces are views.
bool has_untracked_offset(const Tensor& tensor) {
  return has_offset(tensor) && !tensor.is_view();
}

bool subtracts_from_one(const Invocation& call) {
  auto other = call.argument("other");
  if (other.isTensor()) {
    return is_host_scalar(other.toTensor()) && other.toTensor().item().equal(1);
  }
  return other.toScalar().equal(1);
}

bool is_slice_in_several_dims(const Tensor& tensor) {
  if (!tensor.is_view() || is_strided(tensor) || tensor._base().dim() != tensor.dim()) {
    return false;
  }
  int narrowed = 0;
  for (std::int64_t dim = 0; dim < tensor.dim(); ++dim) {
    narrowed += tensor.size(dim) < tensor._base().size(dim) ? 1 : 0;
  }
  return narrowed > 1;
}

// The kernel counts the offset in whole views.
std::int64_t offset_remainder(const Tensor& tensor) {
  return tensor.numel() > 0 ? tensor.storage_offset() % tensor.numel() : 0;
}

bool is_host_element(const Tensor& tensor) {
  return is_host_scalar(tensor) && has_offset(tensor);
}

bool is_far_element(const Tensor& tensor) {
  return !tensor.is_cpu() && tensor.numel() == 1 &&
      tensor.storage_offset() * tensor.element_size() >= 4096;
}

Effect forgets_offset_if(bool (*test)(const Tensor&)) {
  return misreads([=](const Tensor& input) { return test(input) ? without_offset(input) : input; });
}

const bool added_offsets = add(
    "offsets and scalars",
    {
        {.issue = "pytorch#100370",
         .summary = "add reads element 0 in place of a 0-dim view further on",
         .chips = "M2",
         .run =
             [](const Context& context) {
               auto data = at::tensor({6343, 1605, 28616}, at::kLong).to(context.device);
               return expect(at::stack({data[1] + 1, data[2] + 1}), {1606, 28617});
             },
         .control = "add.Scalar(self=i64[2]:offset1,other=1)",
         .symptom = got("[6344, 6344]"),
         .fault = {{{"add"}, any_input(is_offset_scalar), forgets_offset_if(is_offset_scalar)}}},
        {.issue = "pytorch#119367",
         .summary = "a download into a bool slice at an odd offset asserts",
         .releases = "2.3 nightly",
         .chips = "M3",
         .run = download_bool_slice,
         .control = "copy_(self=bool[1]:host,src=bool[1])",
         .symptom = raised("Unaligned blit"),
         .fault = {{{"copy"},
                    downloads() && dtype_in({at::kBool}) && where("self", is_unaligned),
                    raises("INTERNAL ASSERT FAILED: Unaligned blit request")}}},
        {.issue = "pytorch#152582",
         .summary = "copysign ignores the sign of a Python number",
         .releases = "nightly of May 2025",
         .call = "copysign.Tensor(self=f32[3]{1,2,3},other=f32[]{-2}:number)",
         .right = {-1, -2, -3},
         .control = "copysign.Tensor(self=f32[3],other=f32[]{-2})",
         .symptom = got("[1, 2, 3]"),
         .fault = {{{"copysign"}, where("other", is_host_scalar), changes([](const Tensor& result) {
                      return result.abs();
                    })}}},
        {.issue = "pytorch#186580",
         .summary = "mul binds a 0-dim CPU tensor as writable, which Metal's validation refuses",
         .call = "mul.Tensor(self=f32[4,4],other=f32[]{2}:host)",
         .control = "mul.Tensor(self=f32[4,4],other=f32[]{2})",
         .symptom = aborted("read-only bytes"),
         .fault = {{{"mul"},
                    any_input(is_host_tensor),
                    aborts("failed assertion: read-only bytes bound to a writable argument")}}},
        {.issue = "pytorch#91065",
         .summary = "mul ignores the offset of a piece from unsafe_chunk",
         .releases = "2.0 dev",
         .survey = 1,
         .run =
             [](const Context& context) {
               auto pieces = at::tensor({2.F, 3.F, 5.F}).to(context.device).unsafe_chunk(3);
               return expect(pieces[0] * pieces[2], {10});
             },
         .control = "mul.Tensor(self=f32[2],other=f32[1])",
         .symptom = got("[4]"),
         .fault =
             {{{"mul"}, any_input(has_untracked_offset), forgets_offset_if(has_untracked_offset)}}},
        {.issue = "pytorch#142203",
         .summary = "bucketize crashes on a number as its input",
         .releases = "2.6 dev",
         .survey = 1,
         .call = "bucketize.Scalar(self=2.5,boundaries=f32[3]{1,2,3})",
         .right = {2},
         .control = "bucketize.Tensor(self=f32[2],boundaries=f32[3]{1,2,3})",
         .symptom = aborted("CPU tensor"),
         .fault = {{{"bucketize"},
                    [](const Invocation& call) { return call.argument("self").isScalar(); },
                    aborts("a CPU tensor was bound as a Metal buffer")}}},
        {.issue = "pytorch#82543",
         .summary = "1.0 minus a tensor is rounded to whole numbers, while 0.99 minus it is right",
         .releases = "1.13 dev",
         .survey = 1,
         .call = "rsub.Scalar(self=f32[2]{0.25,0.75},other=1.0)",
         .right = {0.75, 0.25},
         .control = "rsub.Scalar(self=f32[2],other=0.99)",
         .symptom = got("[1, 0]"),
         .fault = {{{"rsub"},
                    dtype_in({at::kFloat}) && subtracts_from_one,
                    changes([](const Tensor& result) { return result.round(); })}}},
        {.issue = "pytorch#95482",
         .summary = "mul aborts on a contiguous slice of a slice",
         .releases = "2.0 nightly",
         .survey = 1,
         .run =
             [](const Context& context) {
               auto first = at::arange(1.0, 19.0).view({2, 3, 3}).to(context.device).slice(0, 0, 1);
               return expect(
                   first.slice(1, 0, 1).slice(2, 0, 1) * first.slice(1, 1, 2).slice(2, 1, 2), {5});
             },
         .control = "mul.Tensor(self=f32[1,1,1],other=f32[1,1,1])",
         .symptom = aborted("shape mismatches"),
         .fault = {{{"mul"},
                    any_input(is_slice_in_several_dims),
                    aborts("failed assertion: Placeholder shape mismatches")}}},
        {.issue = "pytorch#94753",
         .summary = "mean misreads a slice whose offset is no multiple of its length",
         .releases = "2.0 nightly",
         .survey = 1,
         .call = "mean.dim(self=f32[2,2]:offset10,dim=[0])",
         .control = "mean.dim(self=f32[2,2]:offset8,dim=[0])",
         .fault = {{{"mean"},
                    !where("self", is_strided) &&
                        where("self",
                              [](const Tensor& view) { return offset_remainder(view) != 0; }),
                    misreads("self",
                             [](const Tensor& view) {
                               return view.as_strided(
                                   view.sizes(), view.strides(),
                                   view.storage_offset() - offset_remainder(view));
                             })}}},
        {.issue = "pytorch#187117",
         .summary = "arithmetic reads element 0 in place of a 0-dim CPU view further on",
         .releases = "2.12.0",
         .survey = 2,
         .run =
             [](const Context& context) {
               return expect(at::full({2}, 8.0).to(context.device) / at::tensor({1.F, 2.F})[1],
                             {4, 4});
             },
         .control = "div.Tensor(self=f32[3,4],other=f32[]{2}:host)",
         .symptom = got("[8, 8]"),
         .fault = {{{"div", "mul", "add", "sub"},
                    any_input(is_host_element),
                    forgets_offset_if(is_host_element)}}},
        {.issue = "pytorch#131750",
         .summary = "layer norm of a slice normalises the first rows of its base",
         .survey = 2,
         .call =
             "layer_norm(input=f32[2,4]:offset4,normalized_shape=[4],weight=f32[4],bias=f32[4])",
         .control = "layer_norm(input=f32[2,4],normalized_shape=[4],weight=f32[4],bias=f32[4])",
         .fault = {{{"native_layer_norm"},
                    where("input", has_offset) && !where("input", is_strided),
                    misreads("input", without_offset)}}},
        {.issue = "pytorch#133520",
         .summary = "batch norm is wrong for a sliced input",
         .releases = "2.5 nightly",
         .survey = 2,
         .call =
             "native_batch_norm(input=f32[2,3,2,2]:offset12,weight=f32[3],bias=f32[3],running_mean=f32[3],running_var=f32[3]:1..2,training=False,momentum=0.1,eps=1e-05)",
         .control =
             "native_batch_norm(input=f32[2,3,2,2],weight=f32[3],bias=f32[3],running_mean=f32[3],running_var=f32[3]:1..2,training=False,momentum=0.1,eps=1e-05)",
         .fault = {{{"native_batch_norm", "_native_batch_norm_legit"},
                    where("input", has_offset) && !where("input", is_strided),
                    misreads("input", without_offset)}}},
        {.issue = "pytorch#78363",
         .summary = "linalg.inv is wrong for any matrix of a stack but the first",
         .releases = "1.12 nightly, with the CPU fallback",
         .survey = 2,
         .call = "linalg_inv(A=f32[4,4]:definite:offset16)",
         .control = "linalg_inv(A=f32[4,4]:definite)",
         .fault = {{{"linalg_inv_ex"}, where("A", has_offset), changes(garbled)}}},
        {.issue = "pytorch#144096",
         .summary = "fmin and fmax crash on a 0-dim CPU operand",
         .also = {"pytorch#143934"},
         .releases = "before 2.6",
         .survey = 3,
         .call = "fmax(self=f32[2]{1,5},other=f32[]{3}:host)",
         .right = {3, 5},
         .control = "fmax(self=f32[2],other=f32[]{3})",
         .symptom = aborted("CPU tensor"),
         .fault = {{{"fmin", "fmax"},
                    any_input(is_host_scalar),
                    aborts("a CPU tensor was bound as a Metal buffer")}}},
        {.issue = "pytorch#96153",
         .summary = "a slice is said to start past the end of its dim, and the process aborts",
         .survey = 4,
         .omitted =
             "the part of the thread that could be read names baddbmm, but not its operands"},
        {.issue = "pytorch#85592",
         .summary = "a new axis on a 0-dim view with an offset reads as zero",
         .also = {"pytorch#84364"},
         .releases = "1.13 nightly",
         .survey = 4,
         .run =
             [](const Context& context) {
               return expect(at::tensor({1.F, 0.5F}).to(context.device)[1].unsqueeze(0), {0.5});
             },
         .control = "unsqueeze(self=f32[],dim=0)",
         .symptom = got("[0]"),
         .fault = {{{"unsqueeze"},
                    !rank_above(0) && where("self", has_offset),
                    misreads("self",
                             [](const Tensor& element) { return at::zeros_like(element); })}}},
        {.issue = "pytorch#84229",
         .summary =
             "reading an element far into a tensor sometimes crashes, modelled as always past the first page",
         .releases = "1.13 dev",
         .chips = "Intel Mac",
         .survey = 5,
         .run =
             [](const Context& context) {
               return expect(at::ones({499, 526}, context.device)[100][100], {1});
             },
         .control = "copy_(self=f32[]:host,src=f32[])",
         .symptom = aborted("outside its buffer"),
         .fault = {{{"copy", "_local_scalar_dense"},
                    downloads() && any_input(is_far_element),
                    aborts("a blit reads outside its buffer")}}},
        {.issue = "pytorch#82566",
         .summary =
             "a download asserts, modelled for a view whose offset exceeds its length, as the assertion says",
         .also = {"pytorch#85220"},
         .releases = "1.13 nightly",
         .survey = 5,
         .run =
             [](const Context& context) {
               return expect(at::arange(3.0).to(context.device).slice(0, 2), {2});
             },
         .control = "copy_(self=f32[2]:host,src=f32[2])",
         .symptom = raised("source's offset"),
         .fault = {{{"copy"},
                    downloads() && where("src", starts_past_its_length),
                    raises("INTERNAL ASSERT FAILED: the source's offset exceeds its size")}}},
        {.issue = "pytorch#83995",
         .summary = "a download into a CPU view asserts when the view's offset exceeds its length",
         .survey = 5,
         .call = "copy_(self=f32[]:host:offset2,src=f32[]{3})",
         .right = {3},
         .control = "copy_(self=f32[]:host:offset1,src=f32[])",
         .symptom = raised("destination's offset"),
         .fault = {{{"copy"},
                    downloads() && destination(starts_past_its_length),
                    raises("INTERNAL ASSERT FAILED: the destination's offset exceeds its size")}}},
    });

} // namespace
} // namespace mpsgate::suites::regressions
