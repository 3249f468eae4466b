#include "harness/engine/check/errors.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <cctype>

#include "harness/core/text.h"

namespace mpsgate::engine {
namespace {

constexpr const char* kLacksDtype = "the device lacks this dtype";
constexpr const char* kLacksForm = "the device lacks this form of the op";

std::string lowered(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) {
    return static_cast<char>(std::tolower(letter));
  });
  return text;
}

bool mentions_a_dtype(std::string_view message) {
  // A tensor printed in the message ends with its own type.
  message = message.substr(0, message.find("[ cpu"));
  return has_any_of(
      message,
      {"type", "float", "half", "double", "complex", "bool", "integer",
       "integral", "'int'", "long", "int8", "int16", "int32", "int64", "short",
       "char", "byte"});
}

} // namespace

std::string message_of(const std::exception& error) {
  constexpr std::size_t kLongest = 400;
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  std::string message =
      torch_error != nullptr ? torch_error->msg() : error.what();
  return message.size() > kLongest ? message.substr(0, kLongest) + "..."
                                   : message;
}

bool is_a_stray_access(const std::exception& error) {
  return has_any_of(
      lowered(message_of(error)),
      {"invalid device load", "invalid device store", "invalid device access",
       "invalid blit"});
}

bool is_a_malfunction(const std::exception& error) {
  return is_a_stray_access(error) ||
      has_any_of(
             lowered(message_of(error)),
             {"internal assert", "pipeline state", "create metal library",
              "out of memory", "command buffer", "cuda error"});
}

bool is_not_modelled(const std::exception& error) {
  return has_any_of(message_of(error), {"the simulator does not model"});
}

bool hints_at_a_lack(const std::exception& error) {
  return has_any_of(lowered(message_of(error)), {"unsupported"});
}

bool refuses_float64(const std::exception& error) {
  return has_any_of(
      lowered(message_of(error)),
      {"support float64", "float64 is not supported", "to float64",
       "for 'double'", "for 'complexdouble'"});
}

Outcome stated_lack(const std::exception& error) {
  if (lacks_the_op(error)) {
    return Outcome::skip("the device lacks this op");
  }
  auto message = message_of(error);
  return Outcome::skip(
      mentions_a_dtype(lowered(message)) ? kLacksDtype : kLacksForm, message);
}

Outcome lack_of_dtype(const std::exception& error) {
  return Outcome::skip(kLacksDtype, message_of(error));
}

bool reports_a_lack(const std::exception& error) {
  auto message = lowered(message_of(error));
  // A missing kernel on a device type that torch does not list.
  if (has_any_of(message, {"dispatchstub"})) {
    return true;
  }
  if (is_a_malfunction(error)) {
    return false;
  }
  return dynamic_cast<const c10::NotImplementedError*>(&error) != nullptr ||
      has_any_of(
             message,
             {"not implemented", "not currently implemented",
              "not yet implemented", "not supported", "not currently supported",
              "not yet supported", "not have support", "not support",
              "n't support", "only support", "supports only", "supported only",
              "only implemented", "unable to find an engine",
              "only defined for", "n't allow"});
}

bool lacks_the_op(const std::exception& error) {
  return reports_a_lack(error) &&
      has_any_of(
             lowered(message_of(error)),
             {"could not run", "the operator", "dispatchstub"});
}

Outcome device_raised(const std::exception& error) {
  return Outcome::found(
      "error", {.symptom = Symptom::kDeviceRaised, .text = message_of(error)});
}

Outcome judge_device_error(const std::exception& error) {
  auto message = message_of(error);
  if (is_not_modelled(error)) {
    return Outcome::skip(
        has_any_of(message, {", which does not compile: "})
            ? "the op's file does not compile"
            : "the simulator does not model this Metal",
        message);
  }
  return lacks_the_op(error) ||
          (reports_a_lack(error) && mentions_a_dtype(lowered(message)) &&
           !refuses_float64(error))
      ? stated_lack(error)
      : device_raised(error);
}

Outcome judge_missing_error(const std::exception& refusal) {
  auto message = message_of(refusal);
  auto plain = lowered(message);
  // A GPU cannot trap an integer division, and torch checks a quantile's range
  // on the CPU alone, to spare a sync.
  if (reports_a_lack(refusal) || hints_at_a_lack(refusal) ||
      mentions_a_dtype(plain) ||
      has_any_of(
          plain,
          {"zerodivision", "q values must be",
           "could not create a primitive"})) {
    return Outcome::skip(
        "only the device computes this, so there is no reference");
  }
  return Outcome::found(
      "missing error", {.symptom = Symptom::kOnlyCpuRaised, .text = message});
}

} // namespace mpsgate::engine
