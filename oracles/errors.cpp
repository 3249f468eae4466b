#include "oracles/errors.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <cctype>
#include <regex>

#include "oracles/names.h"

namespace mpsgate {
namespace {

constexpr const char* kLacksDtype = "the device lacks this dtype";
constexpr const char* kLacksForm = "the device lacks this form of the op";

// Without the backtrace, which is slow to make.
std::string message_of(const std::exception& error) {
  constexpr std::size_t kLongest = 400;
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  std::string message =
      torch_error != nullptr ? torch_error->msg() : error.what();
  return message.size() > kLongest ? message.substr(0, kLongest) + "..."
                                   : message;
}

std::string lowered(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) {
    return static_cast<char>(std::tolower(letter));
  });
  return text;
}

bool names_a_dtype(std::string_view message) {
  // A tensor printed in the message ends with its own type.
  message = message.substr(0, message.find("[ cpu"));
  return has_any_of(
      message,
      {"type", "float", "half", "double", "complex", "bool", "integer",
       "integral", "'int'", "long", "int8", "int16", "int32", "int64", "short",
       "char", "byte"});
}

// As in "channels > 65536 not supported". The device has the op and the dtype,
// so a model that grows meets this as a failure.
bool names_a_size_limit(const std::string& message) {
  static const std::regex limit(
      R"((>=?|<=?|than|exceed\w*|up to|at most) ?(\d{3}|2 ?(\*\*|\^)|u?int\w*_max))");
  return std::regex_search(message, limit);
}

} // namespace

bool is_a_malfunction(const std::exception& error) {
  return has_any_of(
      lowered(message_of(error)),
      {"internal assert", "pipeline state", "create metal library",
       "invalid device load", "invalid device store", "invalid device access",
       "invalid blit", "out of memory"});
}

bool is_a_stated_lack(const Outcome& outcome) {
  return outcome.verdict == Verdict::kSkip &&
      (outcome.cause == kLacksDtype || outcome.cause == kLacksForm);
}

Outcome lack_of_dtype(const std::exception& error) {
  return Outcome::skip(kLacksDtype, message_of(error));
}

bool reports_a_lack(const std::exception& error) {
  if (dynamic_cast<const c10::NotImplementedError*>(&error) != nullptr) {
    return true;
  }
  auto message = lowered(message_of(error));
  // A missing kernel on a device type that torch does not list.
  if (has_any_of(message, {"dispatchstub"})) {
    return true;
  }
  return !is_a_malfunction(error) &&
      has_any_of(
          message,
          {"not implemented", "not currently implemented",
           "not yet implemented", "not supported", "not currently supported",
           "not yet supported", "unsupported", "not support", "n't support",
           "only support", "supports only", "only implemented",
           "unable to find an engine", "only defined for", "n't allow"});
}

bool lacks_the_op(const std::exception& error) {
  return reports_a_lack(error) &&
      has_any_of(
             lowered(message_of(error)),
             {"could not run", "the operator", "dispatchstub"});
}

Outcome device_raised(const std::exception& error) {
  return Outcome::fail(
      "error",
      "the CPU computes this; the device raised: " + message_of(error));
}

Outcome judge_device_error(const std::exception& error) {
  auto message = message_of(error);
  if (has_any_of(message, {"the simulator does not model"})) {
    if (has_any_of(message, {", which does not compile: "})) {
      return Outcome::skip("the op's file does not compile", message);
    }
    return Outcome::skip("the simulator does not model this Metal", message);
  }
  if (lacks_the_op(error)) {
    return Outcome::skip("the device lacks this op");
  }
  if (!reports_a_lack(error) || names_a_size_limit(lowered(message))) {
    return device_raised(error);
  }
  return Outcome::skip(
      names_a_dtype(lowered(message)) ? kLacksDtype : kLacksForm, message);
}

Outcome judge_missing_error(const std::exception& refusal) {
  auto message = message_of(refusal);
  auto plain = lowered(message);
  // A GPU cannot trap an integer division, and torch checks a quantile's range
  // on the CPU alone, to spare a sync.
  if (reports_a_lack(refusal) || names_a_dtype(plain) ||
      has_any_of(
          plain,
          {"zerodivision", "q values must be",
           "could not create a primitive"})) {
    return Outcome::skip(
        "only the device computes this, so there is no reference");
  }
  return Outcome::fail(
      "missing error", "the device computes this; the CPU raises: " + message);
}

} // namespace mpsgate
