#include "harness/engine/cases/cases.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <bit>
#include <map>
#include <set>
#include <sstream>

#include "harness/core/files.h"
#include "harness/core/text.h"
#include "harness/engine/calls/case_id.h"

namespace mpsgate::engine {
namespace {

constexpr std::size_t kMostBytes = 16 * kMiB;

Values values_like(const at::Tensor& data) {
  if (data.numel() == 0 || data.is_complex()) {
    return {};
  }
  // The wide unsigned types have no reductions.
  const auto [least, most] =
      (data.is_floating_point() ? data : data.to(at::kLong)).aminmax();
  if (data.is_floating_point()) {
    // A variance or a logarithm's argument must stay positive.
    return {.low = least.item<double>() >= 0 ? 0.25 : -2, .high = 2};
  }
  // Indices stay in range, and the largest of them is not given away.
  const auto count =
      std::max<std::int64_t>(most.item<std::int64_t>(), 0) + 1ULL;
  return {.low = 0, .high = static_cast<double>(std::bit_floor(count) - 1)};
}

std::string_view content_of(std::string_view line) {
  constexpr std::string_view kBlank = " \t";
  if (line.starts_with("\xEF\xBB\xBF")) {
    line.remove_prefix(3);
  }
  line.remove_prefix(std::min(line.find_first_not_of(kBlank), line.size()));
  line.remove_suffix(line.size() - (line.find_last_not_of(kBlank) + 1));
  return line.starts_with('#') ? std::string_view() : line;
}

} // namespace

Call without_data(Call call) {
  for (Operand* operand : operands_of(call)) {
    // A number in a tensor's position is an argument, not data.
    if (operand->values.data.defined() && operand->place != Place::kNumber) {
      operand->values = values_like(operand->values.data);
    }
  }
  return call;
}

Suite read_saved_calls(const std::string& path) {
  std::map<std::string, std::vector<Case>> by_op;
  std::vector<std::string> ops;
  std::set<std::string> seen;
  std::istringstream lines(replaced(
      replaced(read_file(path, kMostBytes), "\r\n", "\n"), "\r", "\n"));
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    if (content_of(line).empty()) {
      continue;
    }
    try {
      const Call call = parse_id(content_of(line));
      Case one = case_of(call, target_of(call.op));
      if (!by_op.contains(one.op)) {
        ops.push_back(one.op);
      }
      if (seen.insert(one.id).second) {
        by_op[one.op].push_back(std::move(one));
      }
    } catch (const std::invalid_argument& error) {
      throw std::runtime_error(
          fmt::format("{}:{}: {}", path, number, error.what()));
    }
  }
  return {
      .name = path,
      .summary = "saved calls",
      .groups = [ops] { return ops; },
      .cases = [by_op](
                   const Plan&, const std::string& op) { return by_op.at(op); },
      .groups_are_ops = true};
}

} // namespace mpsgate::engine
