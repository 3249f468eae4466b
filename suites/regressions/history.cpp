// Results that depend on earlier calls or on other threads, and leaks.

#include <atomic>
#include <mutex>

#include "harness/engine/check/check.h"
#include "suites/regressions/regression.h"

namespace mpsgate::suites::regressions {
namespace {

Describe of_arguments(std::vector<std::string> names) {
  return [names = std::move(names)](const Invocation& call) {
    std::string key;
    for (const auto& name : names) {
      auto tensor = call.tensor(name);
      key += tensor.defined() ? c10::str(tensor.dtype(), tensor.sizes())
                              : c10::str(call.argument(name));
    }
    return key;
  };
}

std::string dtype_of(const Invocation& call) {
  return c10::str(call.input().dtype());
}

std::string shape_of(const Invocation& call) {
  return c10::str(call.input().sizes());
}

std::int64_t rows_of(const Invocation& call) {
  return call.input().numel() / std::max<std::int64_t>(call.input().size(-1), 1);
}

// The buffers of an earlier training step, of another size, are reused.
Condition follows_other_batch() {
  return where("weight", &Tensor::requires_grad) &&
      collides(dtype_of, [](const Invocation& call) { return c10::str(rows_of(call)); });
}

// Keeps these many bytes for good, up to a total that a test machine can spare.
void leak(const at::TensorOptions& options, std::int64_t bytes) {
  static std::atomic<std::int64_t> leaked = 0;
  leaked += bytes;
  if (leaked < 1L << 30) {
    at::ones({bytes}, options.dtype(at::kByte).requires_grad(false)).unsafeReleaseTensorImpl();
  }
}

Condition has_new_shape() {
  struct Seen {
    std::mutex mutex;
    std::set<std::string> shapes;
  };
  return [seen = std::make_shared<Seen>()](const Invocation& call) {
    std::scoped_lock lock(seen->mutex);
    return seen->shapes.insert(shape_of(call)).second;
  };
}

Outcome vary_batch_size(const Context& context) {
  auto weight = at::ones({32, 32}, context.device);
  auto run = [&](std::int64_t first, std::int64_t last) {
    for (auto batch = first; batch <= last; ++batch) {
      at::linear(at::ones({batch, 32}, context.device), weight).cpu();
    }
    return bytes_in_use(context.device);
  };
  auto warm = run(1, 32);
  auto grown = (run(33, 1024) - warm) >> 20;
  if (grown > 64) {
    return Outcome::fail("leak", c10::str("992 new batch sizes cost ", grown, " MiB"));
  }
  return Outcome::pass();
}

// In norm's graph cache, reducing over every dim and over dim 0 share a key.
Condition confuses_all_dims_with_first() {
  auto first_or_all = [](const Invocation& call) {
    return call.input().dim() > 1 && call.integers("dim").size() < 2 &&
        reduced_dims(call).at(0) == 0;
  };
  return Condition(first_or_all) &&
      collides(
             [](const Invocation& call) {
               return c10::str(call.input().dtype(), call.input().sizes(), call.argument("p"),
                               call.argument("ord"), call.flag("keepdim"));
             },
             [](const Invocation& call) { return c10::str(call.integers("dim").size()); });
}

Outcome mask_after_indexing(const Context& context) {
  auto scores = at::tensor({1.F, 2.F}).to(context.device);
  auto below = scores.lt(scores.index({at::full({1}, -1, scores.options().dtype(at::kLong))}));
  return expect(scores.index_put_({below}, at::full({}, -9, scores.options())), {-9, 2});
}

// Until the next download, index_put reads its number from the buffer that `index` freed.
std::vector<Defect> assigns_stale_number() {
  thread_local std::optional<at::Scalar> stale;
  auto remember = [](Invocation& call) { stale = call.result().flatten()[0].item(); };
  auto assigns_through_mask = [](const Invocation& call) {
    return stale && call.input(1).scalar_type() == at::kBool && call.tensor("values").dim() == 0;
  };
  auto assign = [](Invocation& call) {
    call.set("values", at::full_like(call.tensor("values"), *std::exchange(stale, {})));
  };
  return {
      {{"index"}, always(), remember},
      {{"index_put"}, assigns_through_mask, assign},
      {{"copy", "_local_scalar_dense"}, downloads(), [](Invocation& /*call*/) { stale.reset(); }}};
}

Outcome upsample_then_convolve(const Context& context) {
  auto signal = at::arange(1.0, 5.0).view({1, 2, 2}).to(context.device);
  return expect(
      at::conv1d(at::upsample_nearest1d(signal, {4}), at::ones({1, 2, 1}, context.device)),
      {4, 4, 6, 6});
}

std::vector<Defect> misreads_upsampled_input() {
  thread_local c10::weak_intrusive_ptr<c10::StorageImpl> upsampled{
      c10::intrusive_ptr<c10::StorageImpl>()};
  auto remember = [](Invocation& call) {
    upsampled = call.result().storage().getWeakStorageImpl();
  };
  auto is_upsampled = [](const Tensor& input) {
    return upsampled.lock().get() == input.storage().unsafeGetStorageImpl();
  };
  return {{{"upsample_nearest1d"}, always(), remember},
          {{"convolution"}, where("input", is_upsampled), changes(garbled)}};
}

const bool added_history = add(
    "history",
    {
        {.issue = "pytorch#177116",
         .summary =
             "after a step with another batch size, gradients over more than 2^15 rows are far too large",
         .call =
             "linear(input=f32[8,4],weight=f32[4,4]:grad)/grad;linear(input=f32[32776,4],weight=f32[4,4]:grad)/grad",
         .control =
             "linear(input=f32[8,4],weight=f32[4,4]:grad)/grad;linear(input=f32[32768,4],weight=f32[4,4]:grad)/grad",
         .symptom = {"gradient"},
         .fault = {{{"linear"},
                    follows_other_batch() &&
                        [](const Invocation& call) { return rows_of(call) > 1 << 15; },
                    changes_gradient("weight",
                                     [](const Tensor& gradient) { return gradient * 1e4; })}}},
        {.issue = "pytorch#193487",
         .summary =
             "a product with a transposed left operand is off by up to 30% after earlier large allocations",
         .releases = "2.7 to 2.13.0",
         .chips = "M2 Max",
         .omitted = "the report does not say which allocations must come first"},
        {.issue = "pytorch#114419",
         .summary = "convolution's backward reuses a graph built for another weight shape",
         .also = {"pytorch#112998", "pytorch#113398"},
         .releases = "2.1",
         .call =
             "conv2d(input=f32[1,1,8,8],weight=f32[1,1,4,4]:grad,stride=[2,2],padding=[1,1])/grad;conv2d(input=f32[1,1,8,8],weight=f32[1,1,3,3]:grad,stride=[2,2],padding=[1,1])/grad",
         .control =
             "conv2d(input=f32[1,1,6,6],weight=f32[1,1,4,4]:grad)/grad;conv2d(input=f32[1,1,6,6],weight=f32[1,1,3,3]:grad)/grad",
         .symptom = aborted("kernel width mismatch"),
         .fault = {{{"convolution_backward"},
                    collides(of_arguments({"grad_output", "input", "stride", "padding", "dilation",
                                           "transposed", "groups"}),
                             of_arguments({"weight"})),
                    aborts("failed assertion: kernel width mismatch")}}},
        {.issue = "pytorch#80502",
         .summary = "std and var reuse a graph built for another shape, and lose their correction",
         .also = {"pytorch#80499"},
         .releases = "1.13 nightly",
         .call =
             "std.correction(self=f32[100],correction=1);std.correction(self=f32[2,2]{1,0,0,1},correction=1)",
         .right = {0.57735},
         .control =
             "var.correction(self=f32[4],correction=1);var.correction(self=f32[4]:1..2,correction=1)",
         .symptom = got("[0.5]"),
         .fault = {{{"std", "var"},
                    given("correction") &&
                        collides(
                            [](const Invocation& call) {
                              return dtype_of(call) +
                                  of_arguments({"dim", "correction", "keepdim"})(call);
                            },
                            shape_of),
                    ignores("correction", 0)}}},
        {.issue = "pytorch#90326",
         .summary = "median reuses a graph built for another dtype",
         .also = {"pytorch#90311"},
         .call = "median(self=i32[3]);median(self=f32[3]{1,2,3})",
         .right = {2},
         .control = "median(self=i32[4]);median(self=f32[5])",
         .fault = {{{"median"},
                    collides(
                        [](const Invocation& call) {
                          return shape_of(call) + of_arguments({"dim", "keepdim"})(call);
                        },
                        dtype_of),
                    changes(garbled)}}},
        {.issue = "pytorch#197805",
         .summary = "range factories crash inside Metal when two threads call them",
         .also = {"pytorch#197836"},
         .releases = "2.14.0",
         .chips = "M3 Pro",
         .call = "arange.start_step(start=0,end=1000,step=1,dtype=f32,device=tested)/threads",
         .control = "arange.start_step(start=0,end=1000,step=1,dtype=f32,device=tested)/repeated",
         .symptom = aborted("already encoding"),
         .fault = {{{"arange", "linspace", "eye", "logspace", "renorm"},
                    always(),
                    when_racing(
                        aborts("failed assertion: a command encoder is already encoding"))}}},
        {.issue = "pytorch#197235",
         .summary =
             "a large variance is sometimes wrong while other processes use the GPU; threads stand in for them here",
         .releases = "macOS 27",
         .call = "var.correction(self=f32[10,3,352,352]:0..1)/threads",
         .control = "var.correction(self=f32[10,3,352,352]:0..1)",
         .fault = {{{"var", "std", "var_mean"},
                    [](const Invocation& call) { return reduced_count(call) > 1 << 20; },
                    when_racing(changes([](const Tensor& result) { return result * 1.12; }))}}},
        {.issue = "pytorch#132332",
         .summary = "each forward pass of linear leaks memory of its output's size",
         .releases = "2.5 dev",
         .call = "linear(input=f32[4,4,64,64],weight=f32[64,64])/leak",
         .control = "mm(self=f32[1024,64],mat2=f32[64,64])/leak",
         .symptom = {"leak"},
         .fault = {{{"linear"},
                    rank_above(2),
                    [](Invocation& call) {
                      leak(call.result().options(),
                           static_cast<std::int64_t>(call.result().nbytes()));
                    }}}},
        {.issue = "pytorch#132596",
         .summary = "process memory grows with every new batch size that linear sees",
         .releases = "2.4.0",
         .run = vary_batch_size,
         .control = "linear(input=f32[8,32],weight=f32[32,32])/leak",
         .symptom = {"leak"},
         .fault = {{{"linear"},
                    has_new_shape(),
                    [](Invocation& /*call*/) { leak(at::kCPU, 256 << 10); }}}},
        {.issue = "huggingface/diffusers#14438",
         .summary = "SDXL gives NaN with attention slicing and CPU offload together",
         .chips = "M1",
         .omitted = "it needs a whole model, and the report isolates no call"},
        {.issue = "pytorch#178497",
         .summary =
             "sum, mean, nansum, trace and count_nonzero are now and then wrong when run in quick succession",
         .survey = 1,
         .omitted = "it takes up to 300,000 reductions of 8 million elements to show"},
        {.issue = "pytorch#97231",
         .summary = "norm over dim 0 reuses the graph of a norm over every dim",
         .survey = 2,
         .call =
             "norm.ScalarOpt_dim(self=f32[1,3],p=2,dim=[]);norm.ScalarOpt_dim(self=f32[1,3]{1,2,3},p=2,dim=[0])",
         .right = {1, 2, 3},
         .control = "norm.ScalarOpt_dim(self=f32[2,3],p=2,dim=[0])",
         .fault =
             {{{"norm", "linalg_vector_norm"}, confuses_all_dims_with_first(), changes(garbled)}}},
        {.issue = "pytorch#124206",
         .summary =
             "assigning a number through a mask stores the value that an earlier indexing read",
         .releases = "2.2.2, on macOS 14.4",
         .survey = 5,
         .run = mask_after_indexing,
         .control = "index_put_(self=f32[2],indices=[i64[1]{0}],values=f32[]{-inf})",
         .symptom = got("[2, 2]"),
         .fault = assigns_stale_number()},
        {.issue = "pytorch#124591",
         .summary = "conv1d is wrong for an input that comes straight from nearest upsampling",
         .survey = 5,
         .run = upsample_then_convolve,
         .control = "conv1d(input=f32[1,2,4],weight=f32[1,2,1])",
         .fault = misreads_upsampled_input()},
    });

} // namespace
} // namespace mpsgate::suites::regressions
