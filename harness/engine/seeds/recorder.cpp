// Watches the dispatcher while record.py runs OpInfo's samples.

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/record_function.h>
#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>

#include "harness/core/files.h"
#include "harness/core/text.h"
#include "harness/engine/calls/case_id.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/calls/rng.h"
#include "harness/engine/seeds/seeds.h"

namespace mpsgate::engine {
namespace {

// Calls that differ in their values alone.
constexpr int kMostAlike = 3;
// Per overload and dtype, of the calls that other ops make.
constexpr int kMostInner = 16;
// Larger tensors are plain noise, and would be most of the cache.
constexpr std::int64_t kMostStored = 1 << 15;

struct Op {
  c10::OperatorHandle handle;
  bool has_mps_kernel;
  bool is_leaf; // a CPU kernel, whose own calls say nothing about a device
  bool is_wanted;
};

bool is_wanted(const c10::FunctionSchema& schema) {
  auto name = op_base_name(schema.name());
  // out= calls are made from the functional ones.
  return schema.name().starts_with("aten::") &&
      std::ranges::none_of(schema.arguments(), &c10::Argument::is_out) &&
      !has_any_of(
             name,
             {"sparse", "nested", "cudnn", "mkldnn", "_for_cpu", "_assert",
              "lift_fresh", "_is_any_true", "_is_all_true",
              "_linalg_check_errors", "_has_same_storage_numel", "_nnpack"}) &&
      // These read a workspace whose form each device chooses.
      !(has_any_of(name, {"backward"}) &&
        has_any_of(name, {"batch_norm", "embedding_bag", "ctc_loss"}));
}

// MPS has no float64, apart from Python's numbers.
bool fits_mps(const Call& call) {
  auto too_wide = [](at::ScalarType dtype) {
    return c10::toRealValueType(dtype) == at::kDouble;
  };
  return std::ranges::none_of(
             operands_of(call),
             [&](const Operand* operand) {
               return operand->place != Place::kNumber &&
                   too_wide(operand->dtype);
             }) &&
      std::ranges::none_of(call.arguments, [&](const Argument& argument) {
           const auto* value = std::get_if<c10::IValue>(&argument.value);
           return value != nullptr && value->isInt() &&
               names_a_dtype(argument.name) && too_wide(value->toScalarType());
         });
}

// The id without the values, which may differ in their last bits from one
// machine to the next.
std::string signature_of(Call call) {
  for (Operand* operand : operands_of(call)) {
    if (operand->place != Place::kNumber) {
      operand->values = {};
    }
  }
  return to_id(call);
}

class Recorder {
 public:
  std::set<std::string> mps_overloads;
  bool in_backward = false;

  void enter(const at::RecordFunction& record) {
    const Op* op =
        record.scope() == at::RecordScope::FUNCTION ? op_of(record) : nullptr;
    bool visible = open_.empty() || !open_.back();
    bool inner = in_backward || !open_.empty();
    open_.push_back(!visible || (op != nullptr && op->is_leaf));
    if (op == nullptr || !op->is_wanted || !visible ||
        (inner && !op->has_mps_kernel)) {
      if (op != nullptr && in_backward && op->has_mps_kernel) {
        backward_overloads_.insert(op_name(op->handle.schema()));
      }
      return;
    }
    at::RecordFunctionGuard unobserved(false);
    if (auto call = describe(op->handle.schema(), record.inputs());
        call && fits_mps(*call)) {
      keep(std::move(*call), inner);
    }
  }

  void leave() {
    open_.pop_back();
  }

  void write(const std::filesystem::path& folder, nlohmann::json index) const {
    for (const auto& [op, calls] : calls_) {
      write_seeds(folder, op, calls);
      index["ops"].push_back(op);
    }
    index["in_backward"] = backward_overloads_;
    // Last, since it marks the cache as complete.
    replace_file(folder / "index.json", index.dump());
  }

 private:
  const Op* op_of(const at::RecordFunction& record) {
    auto name = record.operator_name();
    if (!name) {
      return nullptr;
    }
    auto found = ops_.find(*name);
    if (found == ops_.end()) {
      auto handle = *c10::Dispatcher::singleton().findSchema(*name);
      found =
          ops_.emplace(
                  *name,
                  Op{handle, mps_overloads.contains(op_name(handle.schema())),
                     handle.hasKernelForDispatchKey(c10::DispatchKey::CPU),
                     is_wanted(handle.schema())})
              .first;
    }
    return &found->second;
  }

  void keep(Call call, bool inner) {
    auto operands = operands_of(call);
    for (Operand* operand : operands) {
      operand->requires_grad = false;
    }

    auto signature = signature_of(call);
    int& alike = alike_[signature];
    int& inner_count = inner_counts_[{call.op, main_dtype(call)}];
    if (alike >= (inner || operands.empty() ? 1 : kMostAlike) ||
        (inner && inner_count >= kMostInner)) {
      return;
    }
    inner_count += inner ? 1 : 0;
    Rng labels(alike++, signature);
    bool labelled = false;
    for (Operand* operand : operands) {
      auto& values = operand->values;
      if (values.data.numel() == 0 || operand->same_as) {
        values = {};
      } else if (
          values.data.numel() > kMostStored &&
          values.data.is_floating_point()) {
        values = {
            .low = std::floor(
                values.data.nan_to_num(0, 0, 0).min().item<double>()),
            .high = std::ceil(
                values.data.nan_to_num(0, 0, 0).max().item<double>())};
      } else if (operand->place != Place::kNumber) {
        values.data = values.data.clone();
        values.label = fmt::format("{:010x}", labels.next() >> 24);
        labelled = true;
      }
    }
    alike = labelled ? alike : kMostAlike; // another would have the same id
    calls_[op_base_name(call.op)].push_back(std::move(call));
  }

  std::vector<bool> open_; // per call in progress, whether it hides its calls
  std::unordered_map<c10::OperatorName, Op> ops_;
  std::unordered_map<std::string, int> alike_;
  std::map<std::pair<std::string, std::optional<at::ScalarType>>, int>
      inner_counts_;
  std::map<std::string, std::vector<Call>> calls_;
  std::set<std::string> backward_overloads_;
};

Recorder& recorder() {
  static auto& only = *new Recorder;
  return only;
}

} // namespace

extern "C" {

// `overloads` is the JSON that the seed index starts from.
void mpsgate_record_begin(const char* overloads) {
  recorder().mps_overloads =
      nlohmann::json::parse(overloads).at("mps_overloads");
  at::enableRecordFunction(false);
  at::addThreadLocalCallback(
      at::RecordFunctionCallback(
          [](const at::RecordFunction& record)
              -> std::unique_ptr<at::ObserverContext> {
            recorder().enter(record);
            return nullptr;
          },
          [](const at::RecordFunction&, at::ObserverContext*) {
            recorder().leave();
          })
          .needsInputs(true)
          .scopes({at::RecordScope::FUNCTION}));
}

void mpsgate_record_switch(bool on, bool in_backward) {
  recorder().in_backward = in_backward;
  at::enableRecordFunction(on);
}

void mpsgate_record_end(const char* overloads, const char* folder) {
  recorder().write(folder, nlohmann::json::parse(overloads));
}
}

} // namespace mpsgate::engine
