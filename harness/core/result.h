#pragma once

#include <cctype>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>

#include "harness/core/finding.h"
#include "harness/core/verdict.h"

namespace mpsgate::core {

// What one case showed. The default is not a pass.
struct Outcome {
  Verdict verdict = Verdict::kSkip;
  // Short and stable, since results are grouped by it. For a failure, a name
  // ("values", "aliasing", "SIGSEGV"); for a skip, the named reason.
  std::string cause;
  // For people: an error's text, the end of stderr, a suite's own words, and
  // the finding's sentence once that is made. On a pass, something observed
  // that the report shows per runner. No code may read facts out of it.
  std::string detail;
  // Where the wrong elements lie: up to 16 rows of up to 32 cells, joined by
  // '/', each '#' if it holds a wrong element and '.' if not.
  std::string wrong_map;
  // For wrong values: the largest error, as a share of the result's size or of
  // 1, whichever is more. Infinite where it is not known, or is a NaN.
  double error = INFINITY;
  // From an oracle. A stored run keeps only its sentence.
  std::optional<Finding> finding;

  static Outcome pass(std::string observed = {}) {
    return {Verdict::kPass, {}, std::move(observed), {}};
  }
  static Outcome fail(std::string cause, std::string detail) {
    return {Verdict::kFail, std::move(cause), std::move(detail), {}};
  }
  static Outcome found(std::string cause, Finding finding) {
    return {
        .verdict = Verdict::kFail,
        .cause = std::move(cause),
        .finding = std::move(finding)};
  }
  static Outcome skip(std::string reason, std::string detail = {}) {
    return {Verdict::kSkip, std::move(reason), std::move(detail), {}};
  }
};

struct CaseResult {
  std::string suite;
  std::string id;
  std::string op; // aten base name, or empty
  std::string dtype; // "float32", or empty
  Outcome outcome;
  // Set on a failure that was shrunk: the smallest case that fails in the same
  // way, what the failure needs, and a standalone script that shows it.
  std::string shrunk_id;
  std::string needs;
  std::string script;
};

// The machine and the torch build that a run tested.
struct Runner {
  std::string name;
  std::string device; // as given to --device
  std::string chip; // "Apple M1", "NVIDIA H100 80GB HBM3"
  std::string gpu_family; // "Apple7"
  std::string os; // "macOS 15.7.7"
  std::string torch; // "2.13.0"
  bool is_virtual = false;
  bool simulated = false;
  // Set where the simulator runs PyTorch's own backend: "PyTorch 2.6.0
  // (debian)".
  std::string source;
  // Changes when the code under test is built anew. Only this machine can
  // compare two of them.
  std::string build;
};

// For a runner that has a `source`.
inline std::string what_is_real(const Runner& runner) {
  return "The MPS backend of " + runner.source +
      " is real code; Apple's Metal and MPSGraph, as of " + runner.os +
      ", are not.";
}

// What became of one smaller case that the shrinker proposed.
enum class Answer : std::uint8_t {
  kFails, // in the same way as the case that is being shrunk
  kPasses,
  kUnclear, // refused by the CPU, skipped, or failed in another way
  kStop, // not run: time is up
};

// Two errors are the same if they differ only in their numbers, such as sizes.
inline Answer answer_for(const Outcome& failure, const Outcome& candidate) {
  auto words = [](const Outcome& error) {
    auto text = error.finding ? error.finding->text : error.detail;
    std::erase_if(
        text, [](unsigned char letter) { return std::isalpha(letter) == 0; });
    return text;
  };
  if (candidate.verdict == Verdict::kPass) {
    return Answer::kPasses;
  }
  bool same = candidate.verdict == failure.verdict &&
      candidate.cause == failure.cause &&
      (!failure.cause.ends_with("error") || words(candidate) == words(failure));
  return same ? Answer::kFails : Answer::kUnclear;
}

} // namespace mpsgate::core
