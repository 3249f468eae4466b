#include "suites/inductor/sweep.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "harness/engine/calls/case_id.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/mutators/mutate.h"
#include "harness/engine/mutators/mutators.h"
#include "harness/engine/seeds/seeds.h"

namespace mpsgate::suites::inductor {
namespace {

using Sizes = std::vector<std::int64_t>;

// Those that Inductor has Metal types for.
constexpr std::array kDtypes{at::kFloat,    at::kLong, at::kHalf,
                             at::kBFloat16, at::kInt,  at::kShort,
                             at::kChar,     at::kByte, at::kBool};

// Around a SIMD group and a threadgroup. Each holds every pair of special
// values.
const std::vector<Sizes> kPointwiseSizes{
    {1025},
    {5, 33},
    {1024},
    {161},
    {1023}};

// Inductor unrolls up to 7, and loops in each thread past 1024.
constexpr std::array kWidths{2049, 33, 1024, 100, 1025, 31, 5, 64, 1023};

// The rest of each call, after its first operand of three rows.
const std::map<std::string, const char*> kReductions{
    {"_log_softmax", "(self={},dim=1,half_to_float=False)"},
    {"_softmax", "(self={},dim=1,half_to_float=False)"},
    {"all", ".dim(self={},dim=1)"},
    {"amax", "(self={},dim=[1])"},
    {"amin", "(self={},dim=[1])"},
    {"any", ".dim(self={},dim=1)"},
    {"argmax", "(self={},dim=1)"},
    {"argmin", "(self={},dim=1)"},
    {"count_nonzero", "(self={},dim=1)"},
    {"linalg_vector_norm", "(self={},dim=[1])"},
    {"logsumexp", "(self={},dim=[1])"},
    {"max", ".dim(self={},dim=1)"},
    {"mean", ".dim(self={},dim=[1])"},
    {"min", ".dim(self={},dim=1)"},
    {"nansum", "(self={},dim=[1])"},
    {"prod", ".dim_int(self={},dim=1)"},
    {"std", ".correction(self={},dim=[1])"},
    {"sum", ".dim_IntList(self={},dim=[1])"},
    {"var", ".correction(self={},dim=[1])"},
};

const std::set<std::string> kQuickPointwise{
    "abs", "add", "atan2", "bitwise_and", "clamp", "div",     "eq",
    "erf", "exp", "fmod",  "gelu",        "log",   "maximum", "mul",
    "neg", "pow", "relu",  "remainder",   "round", "rsqrt",   "sigmoid",
    "sin", "sub", "tanh",  "where"};

bool is_swept(const Target& target) {
  return target.traits.pointwise && !target.traits.random &&
      !target.traits.internal && !target.schema.is_mutable() &&
      !target.schema.hasAnyAliasInfo();
}

void resize(Call& call, const Sizes& sizes) {
  for (Operand* operand : operands_of(call)) {
    if (operand->place != Place::kNumber) {
      *operand = {operand->dtype, sizes, {}, operand->values};
    }
  }
}

// Returns whether the CPU computes the call.
bool add_with_values(
    const Call& call,
    const Target& target,
    Level level,
    std::vector<Call>& calls) {
  if (!probe(call, target)) {
    return false;
  }
  calls.push_back(call);
  const Base base{call, target, {}, level};
  for (const Mutation& values : value_mutations(base)) {
    calls.push_back(base.with(values));
  }
  for (const Mutation& specials : special_grid_mutation(base)) {
    calls.push_back(base.with(specials));
    resize(calls.back(), operands_of(call).front()->sizes);
  }
  return true;
}

// One overload, in its first `count` dtypes.
void add_pointwise(
    const Call& seed,
    const Target& target,
    std::size_t count,
    Level level,
    std::vector<Call>& calls) {
  std::size_t added = 0;
  for (std::size_t i = 0; i < kDtypes.size() && added < count; ++i) {
    Call call = seed;
    to_dtype(kDtypes[i], target.traits)(call);
    resize(call, kPointwiseSizes[i % kPointwiseSizes.size()]);
    added += add_with_values(call, target, level, calls) ? 1 : 0;
  }
}

// The overload with the most tensors gets every dtype, and the others two.
std::vector<Call> pointwise_calls(const std::string& op, Level level) {
  std::vector<Call> bases;
  for (const auto& [overload, seeds] : seeds_of(op)) {
    if (const Target& target = target_of(overload); is_swept(target)) {
      std::ranges::move(
          choose_bases(seeds, target, 1), std::back_inserter(bases));
    }
  }
  std::erase_if(bases, [](const Call& call) { return !main_dtype(call); });
  std::ranges::stable_sort(bases, std::greater{}, [](const Call& call) {
    return slots_of(call).size();
  });
  std::vector<Call> calls;
  std::size_t count = level == Level::kFull ? kDtypes.size() : 1;
  for (const Call& base : bases) {
    add_pointwise(base, target_of(base.op), count, level, calls);
    count = level == Level::kFull ? 2 : 0;
  }
  return calls;
}

// float32 and int64 at every width, and each other dtype at one.
std::vector<Call> reduction_calls(const std::string& op, Level level) {
  std::vector<Call> calls;
  for (std::size_t i = 0; i < kDtypes.size(); ++i) {
    for (std::size_t j = 0; j < kWidths.size(); ++j) {
      const bool wanted =
          level == Level::kFull ? i == j || i < 2 : i == j && i < 2;
      if (wanted) {
        const std::string rows =
            fmt::format("{}[3,{}]", short_name(kDtypes[i]), kWidths[j]);
        const Call call =
            parse_id(op + fmt::format(fmt::runtime(kReductions.at(op)), rows));
        add_with_values(call, target_of(call.op), level, calls);
      }
    }
  }
  return calls;
}

} // namespace

std::vector<std::string> swept_ops() {
  std::set<std::string> pointwise;
  for (const c10::OperatorName& name :
       c10::Dispatcher::singleton().getAllOpNames()) {
    const auto op = c10::Dispatcher::singleton().findSchema(name);
    if (op && name.getNamespace() == "aten" && op->hasTag(at::Tag::pointwise)) {
      pointwise.insert(name.name.substr(std::string_view("aten::").size()));
    }
  }
  std::vector<std::string> ops = seeded_ops();
  std::erase_if(ops, [&](const std::string& op) {
    return !pointwise.contains(op) && !kReductions.contains(op);
  });
  return ops;
}

std::vector<Call> swept_calls(const std::string& op, const Plan& plan) {
  if (plan.level == Level::kSmoke) {
    return {};
  }
  if (kReductions.contains(op)) {
    return reduction_calls(op, plan.level);
  }
  if (plan.level == Level::kQuick && !kQuickPointwise.contains(op)) {
    return {};
  }
  return pointwise_calls(op, plan.level);
}

std::string compiled_shape(Call call) {
  for (Operand* operand : operands_of(call)) {
    if (operand->place != Place::kNumber) {
      operand->values = {};
    }
  }
  return to_id(call);
}

} // namespace mpsgate::suites::inductor
