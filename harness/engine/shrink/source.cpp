#include "harness/engine/shrink/source.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>

#include "harness/engine/calls/dtypes.h"
#include "oracles/elements.h"

namespace mpsgate::engine::shrinking {
namespace {

constexpr std::int64_t kAlwaysSpelledOut = 12;
constexpr std::int64_t kLongestCycle = 64;
constexpr std::int64_t kMostSpelledOut = 1 << 20;

// The length of the cycle that the elements repeat, or else their number.
std::int64_t period_of(const at::Tensor& flat) {
  const auto* bytes = static_cast<const char*>(flat.const_data_ptr());
  auto count = flat.numel();
  auto width = flat.element_size();
  for (std::int64_t period = 1; count > kAlwaysSpelledOut &&
       period <= std::min(kLongestCycle, count - 1);
       ++period) {
    if (std::memcmp(bytes, bytes + period * width, (count - period) * width) ==
        0) {
      return period;
    }
  }
  return count;
}

} // namespace

void Code::append(std::string_view lines) {
  while (!lines.empty()) {
    auto line = lines.substr(0, lines.find('\n'));
    text_.append(line.empty() ? 0 : depth_ * (is_python() ? 4 : 2), ' ');
    text_.append(line) += '\n';
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  }
}

std::string Code::dtype(at::ScalarType dtype) const {
  return pick("torch.{0}", "at::k{1}", long_name(dtype), c10::toString(dtype));
}

std::string Code::ints(c10::IntArrayRef numbers) const {
  return pick(
      numbers.size() == 1 ? "({},)" : "({})", "{{{}}}",
      fmt::to_string(fmt::join(numbers.vec(), ", ")));
}

std::string Code::real(double number, bool is_double) const {
  if (std::isnan(number)) {
    return pick("torch.nan", "NAN");
  }
  if (std::isinf(number)) {
    return pick("{}torch.inf", "{}INFINITY", number < 0 ? "-" : "");
  }
  auto digits = is_double ? fmt::to_string(number)
                          : fmt::to_string(static_cast<float>(number));
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".0" : "");
}

std::string Code::number(const c10::Scalar& number) const {
  if (number.isBoolean()) {
    return number.toBool() ? pick("True", "true") : pick("False", "false");
  }
  if (number.isComplex()) {
    auto parts = number.toComplexDouble();
    return pick(
        "complex({}, {})", "c10::complex<double>({}, {})", real(parts.real()),
        real(parts.imag()));
  }
  if (number.isFloatingPoint()) {
    return real(number.toDouble());
  }
  return number.toLong() == std::numeric_limits<std::int64_t>::min()
      ? pick("-2**63", "INT64_MIN")
      : fmt::to_string(number.toLong());
}

std::string Code::elements(const at::Tensor& flat) const {
  std::vector<std::string> words;
  auto wide = oracles::is_inexact(flat) ? widen(flat) : flat.to(at::kLong);
  for (std::int64_t i = 0; i < wide.numel(); ++i) {
    if (flat.is_floating_point()) {
      words.push_back(
          real(wide.data_ptr<double>()[i], flat.scalar_type() == at::kDouble));
    } else if (flat.is_complex()) {
      words.push_back(number(wide.data_ptr<c10::complex<double>>()[i]));
    } else {
      words.push_back(number(wide.data_ptr<std::int64_t>()[i]));
    }
  }
  return pick(
      "torch.tensor([{0}], dtype={1})",
      "at::tensor(std::vector<{2}>{{{0}}}).to({1})",
      fmt::to_string(fmt::join(words, ", ")), dtype(flat.scalar_type()),
      flat.is_complex()              ? "c10::complex<double>"
          : flat.is_floating_point() ? "double"
                                     : "int64_t");
}

std::string Code::tensor(const at::Tensor& values) const {
  auto flat = values.contiguous().view(-1);
  auto count = flat.numel();
  auto period = period_of(flat);
  if (period > kMostSpelledOut) {
    throw NoScript("it needs over a million particular values");
  }
  auto text = elements(flat.slice(0, 0, period));
  if (period < count) {
    text += pick(".repeat({})", ".repeat({{{}}})", (count - 1) / period + 1);
  }
  if (period < count && count % period != 0) {
    text += pick("[:{}]", ".slice(0, 0, {})", count);
  }
  return values.dim() == 1 ? text
                           : text + ".reshape(" + ints(values.sizes()) + ")";
}

std::string Code::value(
    const c10::IValue& value,
    const c10::Argument& parameter) const {
  if (value.isNone()) {
    return pick("None", "c10::IValue()");
  }
  if (value.isDevice()) {
    return value.toDevice().is_meta() ? "device"
                                      : pick("\"cpu\"", "at::Device(\"cpu\")");
  }
  if (value.isString()) {
    return nlohmann::json(value.toStringRef()).dump();
  }
  if (value.isInt() && names_a_dtype(parameter.name())) {
    return dtype(value.toScalarType());
  }
  if (value.isInt() && parameter.name() == "memory_format") {
    constexpr std::array kPython{
        "contiguous_format", "preserve_format", "channels_last",
        "channels_last_3d"};
    constexpr std::array kCpp{
        "Contiguous", "Preserve", "ChannelsLast", "ChannelsLast3d"};
    return pick(
        "torch.{0}", "at::MemoryFormat::{1}", kPython.at(value.toInt()),
        kCpp.at(value.toInt()));
  }
  if (value.isInt() && parameter.name() == "layout" && value.toInt() == 0) {
    return pick("torch.strided", "at::kStrided");
  }
  if (!value.isList()) {
    return pick(
        "{}", value.isInt() ? "int64_t{{{}}}" : "{}", number(value.toScalar()));
  }
  std::vector<std::string> members;
  for (const auto& member : value.toListRef()) {
    members.push_back(number(member.toScalar()));
  }
  return pick(
      "[{0}]", members.empty() ? "c10::List<{1}>()" : "c10::List<{1}>({{{0}}})",
      fmt::to_string(fmt::join(members, ", ")),
      value.isBoolList()         ? "bool"
          : value.isDoubleList() ? "double"
                                 : "int64_t");
}

} // namespace mpsgate::engine::shrinking
