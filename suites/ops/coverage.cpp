#include "suites/ops/ops.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "harness/engine/mutators/mutation.h"
#include "harness/engine/seeds/seeds.h"

namespace mpsgate::suites {
namespace {

using ByOverload = std::map<std::string, std::string>;

// Ops that have no CPU kernel to compare with, by the public op that leads to
// them on MPS.
const ByOverload kPublicOps{
    {"_copy_from", "copy_"},
    {"_cummax_helper", "cummax"},
    {"_cummin_helper", "cummin"},
    {"_fused_rms_norm", "rms_norm"},
    {"_lstm_mps", "lstm.input"},
    {"_mps_convolution", "conv2d"},
    {"_mps_convolution_transpose", "conv_transpose2d.input"},
    {"_scaled_dot_product_attention_math_for_mps",
     "scaled_dot_product_attention"},
    {"_weight_norm_interface_backward", "_weight_norm"},
    {"linear_backward", "linear"},
    {"lstm_mps_backward", "lstm.input"},
    {"max_pool2d_backward", "max_pool2d"},
    {"mps_convolution_backward", "conv2d"},
    {"mps_convolution_transpose_backward", "conv_transpose2d.input"},
};

std::string why_not_covered(const std::string& overload) {
  if (overload.find("sparse") != std::string::npos) {
    return "sparse tensors are not checked";
  }
  if (overload.find("Storage") != std::string::npos) {
    return "it takes a storage, which a case cannot describe";
  }
  if (overload == "_copy_from_and_resize") {
    return "only torch's CPU fallback calls it";
  }
  return "no call that the CPU accepts was recorded or could be derived";
}

// Counts an overload only if the CPU computes one of its calls.
void add_reached(
    const std::string& overload,
    const std::vector<Call>& seeds,
    ByOverload& reached) {
  const Target& target = target_of(overload);
  auto note = [&](const Target* called, Variant variant,
                  const std::string& how) {
    auto computes = [&](Call call) {
      call.variant = variant;
      return probe(call, target).has_value();
    };
    if (called != nullptr && std::ranges::any_of(seeds, computes)) {
      reached.emplace(op_name(called->schema), how);
    }
  };
  note(&target, Variant::kAsWritten, "called directly");
  note(
      target.in_place, Variant::kInPlace,
      "called as the in-place form of " + overload);
  note(target.out, Variant::kOut, "called as the out= form of " + overload);
}

} // namespace

std::string op_coverage() {
  ByOverload reached;
  for (const auto& op : seeded_ops()) {
    for (const auto& [overload, seeds] : seeds_of(op)) {
      add_reached(overload, seeds, reached);
    }
  }
  for (const char* overload : {"_convert_weight_to_int4pack", kPackedProduct}) {
    reached.emplace(overload, "weights are packed and then multiplied");
  }
  const SeedIndex& index = seed_index();
  for (const auto& overload : index.in_backward) {
    reached.emplace(overload, "reached through autograd");
  }
  ByOverload lines;
  for (const auto& [overload, how] : reached) {
    lines[overload] = "-       " + how;
  }
  for (const auto& overload : index.sparse_overloads) {
    lines[overload + " (sparse)"] =
        "sparse  NOT COVERED: sparse tensors are not checked";
  }
  std::size_t covered = 0;
  for (const auto& overload : index.mps_overloads) {
    if (auto above = kPublicOps.find(overload);
        above != kPublicOps.end() && reached.contains(above->second)) {
      reached.emplace(overload, "reached on MPS through " + above->second);
    }
    bool is_reached = reached.contains(overload);
    covered += is_reached ? 1 : 0;
    lines[overload] = "mps     " +
        (is_reached ? reached[overload]
                    : "NOT COVERED: " + why_not_covered(overload));
  }
  std::string text = fmt::format("{:<52} kernel  coverage\n", "overload");
  for (const auto& [overload, line] : lines) {
    text += fmt::format("{:<52} {}\n", overload, line);
  }
  text += fmt::format("\n{:<52} {:<13} reason\n", "op", "rule");
  for (const auto& [op, traits] : op_table()) {
    for (const Rule& rule : traits.rules) {
      text += fmt::format(
          "{:<52} {:<13} {}\n", op, name_of(rule.topic), rule.reason);
    }
  }
  return text +
      fmt::format(
             "\n{} of {} overloads with an MPS kernel are covered ({:.1f}%). "
             "{} sparse kernels are not.\n",
             covered, index.mps_overloads.size(),
             100.0 * static_cast<double>(covered) /
                 static_cast<double>(index.mps_overloads.size()),
             index.sparse_overloads.size());
}

} // namespace mpsgate::suites
