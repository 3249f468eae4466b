#pragma once

#include <exception>

#include "harness/engine/check/trial.h"
#include "harness/engine/suite.h"
#include "oracles/oracles.h"

namespace mpsgate::engine {

// One call, from the CPU's run to the verdict. It keeps references to all three
// arguments.
class CaseCheck {
 public:
  CaseCheck(const Call& call, const Target& target, const Context& context)
      : call_(call),
        target_(target),
        context_(context),
        trial_(call, target, context.seed) {}

  Outcome run();

  // The steps of `run`, for a caller that drives the device itself. The CPU's
  // side runs once, and throws std::invalid_argument for a malformed call.
  bool cpu_computes();
  Objection judge(const Observation& actual) const;
  Outcome judge_error(const std::exception& error) const;

  const Trial& trial() const {
    return trial_;
  }
  const Observation& expected() const {
    return expected_;
  }

 private:
  Outcome check_refusal(const std::exception& refusal);
  Objection check_deterministic() const;
  Objection check_random();

  Objection judge_structure(const Observation& actual) const;
  Objection judge_results(const Observation& actual) const;
  MetadataRules metadata_rules() const;

  bool cpu_accepts(const Call& call) const;
  bool refusal_is_of_one_kernel() const;
  bool is_valid_out_of_place() const;
  bool grows_in_place() const;
  bool reference_repeats() const;
  Objection judge_by_plain_layout(
      const Observation& actual,
      const Outcome& failure) const;

  const Call& call_;
  const Target& target_;
  const Context& context_;
  Trial trial_;
  bool has_reference_ = false;
  Observation expected_;
  std::exception_ptr refusal_;
  bool draws_ = false; // the CPU drew random numbers
};

} // namespace mpsgate::engine
