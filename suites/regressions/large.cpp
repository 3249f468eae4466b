// Limits at 2^31 elements or 4 GiB. Each reads back only the elements at stake.

#include "suites/regressions/regression.h"

namespace mpsgate::suites::regressions {
namespace {

constexpr std::int64_t k2p31 = 1L << 31;
constexpr std::int64_t k2p32 = 1L << 32;
constexpr std::int64_t k4GiB = 1L << 32;

std::int64_t bytes_of(const Tensor& tensor) {
  return tensor.numel() * tensor.element_size();
}

Tensor last_of(const Tensor& tensor) {
  return tensor.view(-1)[-1];
}

// Zeros from this element of the result on.
Effect stops_after(std::int64_t elements) {
  return [=](Invocation& call) { call.result().view(-1).slice(0, elements).zero_(); };
}

Outcome project_to_vocabulary(const Context& context) {
  auto options = at::TensorOptions(context.device);
  return expect(last_of(at::linear(at::ones({9, 1024, 2}, options), at::ones({50304, 2}, options))),
                {2});
}

Outcome upload_4_gib(const Context& context) {
  auto host = at::empty({k4GiB / 4});
  last_of(host).fill_(1);
  return expect(last_of(host.to(context.device)), {1});
}

Outcome mask_past_4_gib(const Context& context) {
  auto options = at::TensorOptions(context.device);
  auto scores = at::empty({41, 25, 1024, 1024}, options);
  scores.masked_fill_(at::ones({1024, 1024}, options.dtype(at::kBool)), 7);
  return expect(last_of(scores), {7});
}

Outcome fill_past_4_gib(const Context& context) {
  return expect(last_of(at::ones({2, k2p31 + 5}, at::device(context.device).dtype(at::kChar))),
                {1});
}

Outcome select_far_row(const Context& context) {
  auto options = at::device(context.device).dtype(at::kBFloat16);
  auto table = at::empty({199730, 10752}, options);
  table[199729].fill_(1);
  return expect(last_of(table.index_select(0, at::full({1}, 199729, options.dtype(at::kLong)))),
                {1});
}

void zero_far_rows(Invocation& call) {
  auto far = (call.tensor("index") * call.input().stride(0)).ge(k2p31);
  call.result().index_put_({far.view(-1)}, 0);
}

Outcome join_past_2p31(const Context& context) {
  auto half = at::ones({32769, 32768}, at::device(context.device).dtype(at::kChar));
  return expect(last_of(at::cat({half, half}, 1)), {1});
}

bool joins_past_2p31(const Invocation& call) {
  std::int64_t elements = 0;
  for (const auto& input : call.inputs()) {
    elements += input.numel();
  }
  return elements > k2p31;
}

Outcome multiply_batches(const Context& context) {
  auto left = at::ones({32, 4096, 2}, context.device);
  return expect(last_of(at::bmm(left, left.transpose(1, 2))), {2});
}

// The report's bmm is wrong at 2^29 elements and from 2^31 on, and right between them.
bool overflows_product(const Invocation& call) {
  auto elements = call.input().size(0) * call.input().size(1) * call.input(1).size(2);
  return elements == k2p31 / 4 || elements >= k2p31;
}

Outcome index_far_batch(const Context& context) {
  auto options = at::device(context.device).dtype(at::kChar);
  auto batches = at::empty({4097, 1024, 1024}, options);
  batches[4096].fill_(1);
  return expect(last_of(batches.index({at::full({1}, 4096, options.dtype(at::kLong))})), {1});
}

void zero_far_elements(Invocation& call) {
  auto source = call.input().clone(at::MemoryFormat::Contiguous);
  source.view(-1).slice(0, k2p32).zero_();
  call.set("self", source);
}

const bool added_large = add(
    "32-bit limits",
    {
        {.issue = "pytorch#109457",
         .summary = "a projection to 50,304 outputs is right for 8,192 rows and wrong for 9,216",
         .chips = "M2",
         .run = project_to_vocabulary,
         .hazard = Hazard::kLarge,
         .control = "linear(input=f32[9,1024,2],weight=f32[8,2])",
         .symptom = got("[0]"),
         .fault = {{{"linear"},
                    [](const Invocation& call) {
                      return call.input().numel() > 8192 * call.input().size(-1) &&
                          call.tensor("weight").size(0) > 1 << 15;
                    },
                    stops_after(8192L << 15)}}},
        {.issue = "pytorch#124335",
         .summary = "an upload of 4 GiB or more arrives damaged",
         .also = {"pytorch#124635"},
         .releases = "2.2.2",
         .run = upload_4_gib,
         .hazard = Hazard::kLarge,
         .control = "copy_(self=f32[70000],src=f32[70000]:host)",
         .symptom = got("[0]"),
         .fault = {{{"copy"},
                    uploads() &&
                        destination([](const Tensor& to) { return bytes_of(to) >= k4GiB; }),
                    [](Invocation& call) { last_of(call.result()).zero_(); }}}},
        {.issue = "pytorch#143477",
         .summary = "masked_fill_ aborts on a tensor of over 4 GiB",
         .releases = "2.6 nightly",
         .run = mask_past_4_gib,
         .hazard = Hazard::kLarge,
         .control = "masked_fill_.Scalar(self=f32[4,5,32,32],mask=bool[32,32],value=7)",
         .symptom = aborted("2**32"),
         .fault = {{{"masked_fill"},
                    where("self", [](const Tensor& self) { return bytes_of(self) > k4GiB; }),
                    aborts("failed assertion: total bytes of NDArray > 2**32")}}},
        {.issue = "pytorch#161265",
         .summary = "a constant fill stops at 4 GiB",
         .also = {"pytorch#164108"},
         .releases = "before 2.9.0, on macOS 26",
         .run = fill_past_4_gib,
         .hazard = Hazard::kLarge,
         .control = "fill_.Scalar(self=i8[2,70000],value=1)",
         .symptom = got("[0]"),
         .fault = {{{"fill"},
                    destination([](const Tensor& to) { return bytes_of(to) > k4GiB; }),
                    [](Invocation& call) {
                      stops_after(k4GiB / call.destination().element_size())(call);
                    }}}},
        {.issue = "pytorch#188756",
         .summary = "index_select and embedding give zeros for rows that start past element 2^31",
         .also = {"pytorch#187109"},
         .releases = "2.12.0 to 2.13",
         .run = select_far_row,
         .hazard = Hazard::kLarge,
         .control = "index_select(self=bf16[70000,2],dim=0,index=i64[1]{69999})",
         .symptom = got("[0]"),
         .fault = {{{"index_select"},
                    [](const Invocation& call) {
                      return call.input().numel() > k2p31 && reduced_dims(call).at(0) == 0;
                    },
                    zero_far_rows}}},
        {.issue = "pytorch#189960",
         .summary = "cat leaves its output unwritten past element 2^31",
         .releases = "2.13.0",
         .run = join_past_2p31,
         .hazard = Hazard::kLarge,
         .control = "cat(tensors=[i8[32769,2],i8[32769,2]],dim=1)",
         .symptom = got("[0]"),
         .fault = {{{"cat"}, joins_past_2p31, stops_after(k2p31)}}},
        {.issue = "pytorch#84039",
         .summary =
             "a batched product aborts where its result has 2^31 bytes, or 2^31 elements and more",
         .run = multiply_batches,
         .hazard = Hazard::kLarge,
         .control = "bmm(self=f32[32,64,40],mat2=f32[32,40,64])",
         .symptom = aborted("2**31"),
         .fault = {{{"bmm"},
                    overflows_product,
                    aborts("failed assertion: product of dimension sizes > 2**31")}}},
        {.issue = "pytorch#197636",
         .summary = "bmm with a strided input wraps around once its result has over 2^32 elements",
         .survey = 1,
         .omitted = "its result alone takes over 16 GiB"},
        {.issue = "pytorch#111634",
         .summary =
             "a matrix product is wrong once its result has over 8,192 rows and over 2^15 columns",
         .releases = "2.1.0",
         .survey = 5,
         .run =
             [](const Context& context) {
               return expect(last_of(at::matmul(at::ones({911, 9, 1}, context.device),
                                                at::ones({1, 32769}, context.device))),
                             {1});
             },
         .hazard = Hazard::kLarge,
         .control = "matmul(self=f32[2,9,1],other=f32[1,32769])",
         .symptom = got("[0]"),
         .fault = {{{"mm"},
                    [](const Invocation& call) {
                      return call.input().size(0) > 8192 && call.input(1).size(1) > 1 << 15;
                    },
                    stops_at(0, 8192)}}},
        {.issue = "pytorch#153560",
         .summary =
             "indexing a tensor of over 2^32 elements gives wrong values, modelled for those past 2^32",
         .survey = 5,
         .run = index_far_batch,
         .hazard = Hazard::kLarge,
         .control = "index.Tensor(self=i8[3,4],indices=[i64[1]{2}])",
         .symptom = got("[0]"),
         .fault = {{{"index"},
                    where("self", [](const Tensor& source) { return source.numel() > k2p32; }),
                    zero_far_elements}}},
    });

} // namespace
} // namespace mpsgate::suites::regressions
