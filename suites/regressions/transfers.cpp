// Copies that read their source later than the caller thinks.

#include <mutex>

#include "suites/regressions/regression.h"

namespace mpsgate::suites::regressions {
namespace {

// Uploads that did not block, and that no download has waited for yet.
class PendingUploads {
 public:
  void add(Invocation& call) {
    auto source = call.tensor("src");
    std::scoped_lock lock(mutex_);
    uploads_.push_back({call.result(), source.storage().getWeakStorageImpl()});
  }

  void finish() {
    std::scoped_lock lock(mutex_);
    for (auto& [destination, source] : std::exchange(uploads_, {})) {
      if (source.expired()) {
        destination.fill_(-99);
      }
    }
  }

 private:
  std::mutex mutex_;
  std::vector<std::pair<Tensor, c10::weak_intrusive_ptr<c10::StorageImpl>>> uploads_;
};

// Never destroyed: at exit, the device may be gone first.
std::vector<Defect> reads_freed_source() {
  static auto& pending = *new PendingUploads;
  return {
      {{"copy"}, uploads() && flag("non_blocking"), [](Invocation& call) { pending.add(call); }},
      {{"copy", "_local_scalar_dense"}, downloads(), [](Invocation& /*call*/) {
         pending.finish();
       }}};
}

Outcome upload_temporaries(const Context& context) {
  std::vector<Tensor> uploaded;
  for (float value : {1.5F, 0.5F, 2.5F}) {
    uploaded.push_back(at::full({1}, value).to(context.device, at::kFloat, /*non_blocking=*/true));
  }
  for (auto& tensor : uploaded) {
    tensor = tensor.cpu();
  }
  return expect(at::cat(uploaded), {1.5, 0.5, 2.5});
}

// One staging buffer holds the scalar for all the assignments in flight.
std::vector<Defect> shares_staging_buffer() {
  thread_local Tensor in_flight;
  auto is_element = [](const Tensor& to) { return to.dim() == 0 && to.is_view() && !to.is_cpu(); };
  auto assign = [](Invocation& call) {
    auto element = call.result();
    if (in_flight.defined() && in_flight.is_alias_of(element)) {
      in_flight.copy_(element);
    }
    in_flight = element;
  };
  return {{{"fill", "copy"}, destination(is_element), assign},
          {{"copy", "_local_scalar_dense"}, downloads(), [](Invocation& /*call*/) {
             in_flight.reset();
           }}};
}

bool casts(const Invocation& call) {
  return call.tensor("self").dtype() != call.tensor("src").dtype();
}

void copy_the_bits(Invocation& call) {
  auto source = call.tensor("src");
  if (source.element_size() == call.destination().element_size()) {
    call.set("src", source.view(call.destination().scalar_type()));
  }
}

bool broadcasts(const Invocation& call) {
  return call.tensor("self").numel() > call.tensor("src").numel();
}

bool narrows(const Invocation& call) {
  return call.tensor("self").element_size() <= call.tensor("src").element_size();
}

void cast_within_source(Invocation& call) {
  call.proceed();
  auto source = call.tensor("src");
  source.copy_(garbled(source));
}

const bool added_transfers = add(
    "missing synchronisation",
    {
        {.issue = "pytorch#189690",
         .summary = "an upload that does not block reads its source after that was freed",
         .run = upload_temporaries,
         .control = "copy_(self=f32[3],src=f32[3]:host,non_blocking=True)",
         .symptom = got("[-99"),
         .fault = reads_freed_source()},
        {.issue = "huggingface/transformers#43042",
         .summary =
             "point prompts are damaged, since their source is collected before the upload ends",
         .run =
             [](const Context& context) {
               auto points =
                   at::tensor({210.F, 350.F}).to(context.device, at::kFloat, /*non_blocking=*/true);
               return expect(points, {210, 350});
             },
         .control = "copy_(self=f32[2],src=f32[2]:host)/freed",
         .symptom = got("[-99"),
         .fault = reads_freed_source()},
        {.issue = "pytorch#122016",
         .summary = "assigning to a second element also changes the one assigned just before",
         .also = {"pytorch#123234"},
         .releases = "2.2.0 and 2.2.1, on macOS 14.4",
         .run =
             [](const Context& context) {
               auto vector = at::zeros({3}, context.device);
               vector.index_put_({1}, 1);
               vector.index_put_({2}, 3);
               return expect(vector, {0, 1, 3});
             },
         .control = "fill_.Scalar(self=f32[]:offset1,value=3)",
         .symptom = got("[0, 3, 3]"),
         .fault = shares_staging_buffer()},
        {.issue = "pytorch#173808",
         .summary = "a gloo broadcast through the CPU fallback never copies its result back",
         .omitted = "it needs a process group of several processes"},
        {.issue = "pytorch#141296",
         .summary = "synchronize waits forever after a Metal kernel",
         .omitted = "it needs a change to torch's stream code, which the report does not describe"},
        {.issue = "pytorch#196395",
         .summary = "the time between two events can block forever, or be negative",
         .also = {"pytorch#162872"},
         .omitted = "events do not pass through the dispatcher, so no fault can model it"},
        {.issue = "pytorch#78091",
         .summary = "a cast copies the bits and converts nothing",
         .also = {"pytorch#78092", "pytorch#79286"},
         .releases = "1.13 dev",
         .survey = 3,
         .call = "copy_(self=i32[1],src=f32[1]{42.8})",
         .right = {42},
         .control = "copy_(self=f32[1],src=f32[1])",
         .symptom = got("[1110127411]"),
         .fault = {{{"copy"}, casts, copy_the_bits}}},
        {.issue = "pytorch#160744",
         .summary =
             "a negative float broadcast into uint8 gives 0, where a single element wraps to 255",
         .survey = 3,
         .run =
             [](const Context& context) {
               auto bytes = at::zeros({3}, at::device(context.device).dtype(at::kByte));
               return expect(bytes.copy_(at::full({}, -1.0).to(context.device)), {255, 255, 255});
             },
         .control = "copy_(self=u8[3],src=f32[]{7})",
         .symptom = got("[0, 0, 0]"),
         .fault = {{{"copy"},
                    dtype_in({at::kByte}) && where("src", &Tensor::is_floating_point) &&
                        !uploads() && !downloads() && broadcasts,
                    misreads("src", [](const Tensor& source) { return source.clamp_min(0); })}}},
        {.issue = "pytorch#105277",
         .summary = "a copy on the device that both casts and broadcasts is wrong",
         .releases = "2.1 dev",
         .survey = 3,
         .call = "copy_(self=f32[2,2],src=i64[2,1]{0,1})",
         .right = {0, 0, 1, 1},
         .control = "copy_(self=f32[2,2],src=f32[2,1])",
         .fault =
             {{{"copy"}, !uploads() && !downloads() && casts && broadcasts, changes(garbled)}}},
        {.issue = "pytorch#197715",
         .summary = "a download into float64 or complex128 writes nothing",
         .releases = "2.14.0",
         .chips = "M1 Pro",
         .survey = 3,
         .call = "copy_(self=f64[2]{7}:host,src=f32[2]{1,2})",
         .right = {1, 2},
         .control = "copy_(self=f16[2]:host,src=f32[2])",
         .symptom = got("[7, 7]"),
         .fault = {{{"copy"},
                    downloads() && dtype_in({at::kDouble, at::kComplexDouble}),
                    does_nothing()}}},
        {.issue = "pytorch#189563",
         .summary = "a download that casts into a CPU slice overwrites its source",
         .releases = "2.14 nightly",
         .survey = 3,
         .call = "copy_(self=f16[8]:offset2:host,src=f32[8])",
         .control = "copy_(self=f16[8]:host,src=f32[8])",
         .symptom = {"input changed"},
         .fault = {{{"copy"},
                    downloads() && casts && narrows && where("self", has_offset),
                    cast_within_source}}},
        {.issue = "pytorch#86975",
         .summary = "an upload into a strided view is stored contiguously",
         .releases = "1.12.1",
         .chips = "M1",
         .survey = 3,
         .run =
             [](const Context& context) {
               auto matrix = at::arange(1.0, 7.0).view({3, 2}).to(context.device);
               matrix.slice(0, 1).select(1, 1).copy_(at::full({2}, -1.0));
               return expect(matrix, {1, 2, 3, -1, 5, -1});
             },
         .control = "copy_(self=f32[2]:stepped0,src=f32[2])",
         .symptom = got("[1, 2, 3, -1, -1, 6]"),
         .fault = {{{"copy"}, uploads() && destination(is_strided), writes_contiguously()}}},
        {.issue = "pytorch#161361",
         .summary = "a hand-written gradient descent leaves its weights unchanged",
         .survey = 4,
         .omitted =
             "the script's weights are an upload of the leaf tensor, so no op is shown to be at fault"},
        {.issue = "pytorch#83015",
         .summary = "a NumPy array arrives on the device as tiny values between zeros",
         .releases = "1.12.1",
         .survey = 4,
         .omitted = "the part of the thread that could be read shows the result, but not the call"},
    });

} // namespace
} // namespace mpsgate::suites::regressions
