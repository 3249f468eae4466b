#pragma once

#include <cctype>
#include <cstdint>
#include <string>

#include "reports/result.h"

// The supervisor includes this too, so it needs no torch.
namespace mpsgate {

// What became of one candidate.
enum class Answer : std::uint8_t {
  kFails, // in the same way as the case that is being shrunk
  kPasses,
  kUnclear, // refused by the CPU, skipped, or failed in another way
  kStop, // not run: time is up
};

// Two errors are the same if they differ only in their numbers, such as sizes.
inline Answer answer_for(const Outcome& failure, const Outcome& candidate) {
  auto words = [](std::string text) {
    std::erase_if(
        text, [](unsigned char letter) { return std::isalpha(letter) == 0; });
    return text;
  };
  if (candidate.verdict == Verdict::kPass) {
    return Answer::kPasses;
  }
  bool same = candidate.verdict == failure.verdict &&
      candidate.cause == failure.cause &&
      (!failure.cause.ends_with("error") ||
       words(candidate.detail) == words(failure.detail));
  return same ? Answer::kFails : Answer::kUnclear;
}

} // namespace mpsgate
