#include "oracles/oracles.h"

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
      return Outcome::found(
          "aliasing",
          {.symptom = Symptom::kSharesMemory,
           .result = i,
           .operand = got.shares});
    }
    if (promised) {
      return Outcome::found(
          "aliasing",
          {.symptom = Symptom::kIsACopy,
           .result = i,
           .operand = wanted.shares});
    }
  }
  return std::nullopt;
}

} // namespace mpsgate::oracles
