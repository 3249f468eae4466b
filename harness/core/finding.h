#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace mpsgate::core {

// What is wrong. The comments name the fields of Finding that each one fills.
// "Worst" stands for count, total, position, expected and actual.
enum class Symptom : std::uint8_t {
  kWrongElements, // result, worst
  kWrongIndex, // worst
  kRepeatedIndex,
  kWrongFactors, // worst; text is the product that was compared
  kUnusableFactors, // text is the error from multiplying them

  kInputChanged, // operand, worst
  kStrayWrite, // operand, worst
  kSharesMemory, // result, operand
  kIsACopy, // result, operand

  kResultCount, // expected, actual
  kResultIsNone, // result
  kOnHost, // result
  kNotOnHost, // result
  kDtype, // result, expected, actual; as for the next three
  kSizes,
  kStrides,
  kStorageOffset,

  kDeviceRaised, // text is the device's error
  kOnlyCpuRaised, // text is the CPU's error
  kLeak, // actual is the bytes per call, and count the calls

  kOutsideSupport, // count, total, actual; text is the op
  kSeedIgnored,
  kSameDraws,
  // For these two, expected and actual are shares of the draws. The result is
  // given unless it is the first.
  kShareUpToEdge, // edge
  kShareOfRises, // count is how far apart the two draws lie

  kFailsAfterCase, // text is the id of that case
  kFailsAfterCases, // count; text is the id of the last
};

// What an oracle saw, as data. reports/sentences.h puts it into words.
struct Finding {
  // An element, a list of sizes or strides, or a dtype's name.
  using Value = std::variant<
      std::int64_t,
      double,
      std::complex<double>,
      std::vector<std::int64_t>,
      std::string>;

  Symptom symptom = Symptom::kWrongElements;
  std::optional<std::size_t> result; // the gradients follow the call's results
  std::optional<std::size_t> gradient; // its number among the gradients
  std::optional<std::size_t> operand;
  std::int64_t count = 0; // wrong elements
  std::int64_t total = 0; // all elements
  std::vector<std::int64_t> position; // of the worst element
  Value expected;
  Value actual;
  double edge = 0;
  std::string text; // a name or another program's message, never our own words
  bool only_in_batch = false; // the call is right when it is run singly
  bool worded = false; // its sentence already stands in the outcome's detail
};

} // namespace mpsgate::core
