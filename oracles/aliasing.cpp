#include "oracles/oracles.h"

#include <fmt/format.h>

namespace mpsgate::oracles {

Objection judge_aliasing(
    const Observation& expected,
    const Observation& actual,
    bool promised) {
  for (std::size_t i = 0; i < expected.first_gradient; ++i) {
    const Result& wanted = expected.results[i];
    const Result& got = actual.results[i];
    if (!wanted.value.defined() || wanted.value.numel() == 0 ||
        wanted.shares == got.shares) {
      continue;
    }
    if (got.shares) {
      return Outcome::fail(
          "aliasing",
          fmt::format(
              "result {} shares its memory with operand {}; it must be a new "
              "tensor",
              i, *got.shares));
    }
    if (promised) {
      return Outcome::fail(
          "aliasing",
          fmt::format(
              "result {} is a copy; it must share its memory with operand {}",
              i, *wanted.shares));
    }
  }
  return std::nullopt;
}

} // namespace mpsgate::oracles
