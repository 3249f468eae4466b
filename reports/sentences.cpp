#include "reports/sentences.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace mpsgate::reports {
namespace {

struct Sentence {
  std::string_view pattern;
  std::string_view real = "{:.9g}"; // for a real `expected` or `actual`
};

// Users' lists of known failures match on these words.
Sentence sentence_for(Symptom symptom) {
  using enum Symptom;
  switch (symptom) {
    case kWrongElements:
      return {"{where}{worst}"};
    case kWrongIndex:
      return {"an index points at the wrong element: {worst}"};
    case kRepeatedIndex:
      return {"an index stands twice"};
    case kWrongFactors:
      return {"{text}: {worst}"};
    case kUnusableFactors:
      return {"the factors cannot be multiplied back: {text}"};
    case kInputChanged:
      return {"the buffer of operand {operand} changed: {worst}"};
    case kStrayWrite:
      return {
          "the buffer of operand {operand} changed outside the view: {worst}"};
    case kSharesMemory:
      return {
          "{result} shares its memory with operand {operand}; it must be a new "
          "tensor"};
    case kIsACopy:
      return {
          "{result} is a copy; it must share its memory with operand "
          "{operand}"};
    case kResultCount:
      return {"expected {expected} results, got {actual}"};
    case kResultIsNone:
      return {"{result} is None"};
    case kOnHost:
      return {"{result} is on the CPU"};
    case kNotOnHost:
      return {"{result} is not on the CPU"};
    case kDtype:
      return {"{where}expected dtype {expected}, got {actual}"};
    case kSizes:
      return {"{where}expected sizes {expected}, got {actual}"};
    case kStrides:
      return {"{where}expected strides {expected}, got {actual}"};
    case kStorageOffset:
      return {"{where}expected storage offset {expected}, got {actual}"};
    case kDeviceRaised:
      return {"the CPU computes this; the device raised: {text}"};
    case kOnlyCpuRaised:
      return {"the device computes this; the CPU raises: {text}"};
    case kLeak:
      return {"memory grew by {actual} bytes per call, over {count} calls"};
    case kOutsideSupport:
      return {
          "{count} of {total} elements are values that {text} cannot draw "
          "here, such as {actual}",
          "{}"};
    case kSeedIgnored:
      return {"the same seed gave other numbers"};
    case kSameDraws:
      return {"each call gave the same numbers"};
    case kShareUpToEdge:
      return {
          "{where}share of draws up to {edge:.6g}: expected {expected}, got "
          "{actual}",
          "{:.4f}"};
    case kShareOfRises:
      return {
          "{where}share of draws above the one {count} before: expected "
          "{expected}, got {actual}",
          "{:.4f}"};
    case kFailsAfterCase:
      return {"passes alone, and fails after {text}"};
    case kFailsAfterCases:
      return {
          "passes alone, and fails after the {count} cases that ran before it, "
          "up to {text}"};
  }
  return {};
}

std::string spelled(const core::Finding::Value& value, std::string_view real) {
  return std::visit(
      [&]<class Held>(const Held& held) {
        if constexpr (std::is_same_v<Held, std::complex<double>>) {
          return fmt::format("{:.9g}{:+.9g}j", held.real(), held.imag());
        } else {
          return fmt::format(
              fmt::runtime(std::is_same_v<Held, double> ? real : "{}"), held);
        }
      },
      value);
}

std::string in_words(const core::Finding& finding) {
  using fmt::arg;
  auto [pattern, real] = sentence_for(finding.symptom);
  auto result = finding.gradient
      ? fmt::format("gradient {}", *finding.gradient)
      : fmt::format("result {}", finding.result.value_or(0));
  auto expected = spelled(finding.expected, real);
  auto actual = spelled(finding.actual, real);
  auto worst = fmt::format(
      "{} of {} elements wrong; worst at [{}]: expected {}, got {}",
      finding.count, finding.total, fmt::join(finding.position, ","), expected,
      actual);
  auto words = fmt::format(
      fmt::runtime(pattern), arg("result", result),
      arg("where", finding.result ? result + ": " : ""),
      arg("operand", finding.operand.value_or(0)), arg("count", finding.count),
      arg("total", finding.total), arg("expected", expected),
      arg("actual", actual), arg("worst", worst), arg("edge", finding.edge),
      arg("text", finding.text));
  return finding.only_in_batch
      ? words + "; right when each transfer is waited for"
      : words;
}

} // namespace

void put_into_words(Outcome& outcome) {
  if (outcome.finding && !std::exchange(outcome.finding->worded, true)) {
    outcome.detail.insert(0, in_words(*outcome.finding));
  }
}

} // namespace mpsgate::reports
