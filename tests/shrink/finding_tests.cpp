#include <ATen/ATen.h>
#include <gmock/gmock.h>

#include "harness/core/text.h"
#include "harness/engine/calls/case_id.h"
#include "harness/engine/check/check.h"
#include "harness/engine/shrink/script.h"
#include "reports/sentences.h"

namespace mpsgate::engine {
namespace {

using Spoil =
    std::function<at::Tensor(const at::Tensor& self, const at::Tensor& result)>;

// A bug, the sentence that stored runs and known failures have for it, and the
// line of its script that only this finding calls for.
struct Bug {
  std::string id;
  Spoil spoil;
  std::string sentence; // a regular expression, but for its brackets
  std::string line;
};

const std::vector<Bug> kBugs{
    {"abs(self=f32[1,2]{1.5,2})",
     [](auto&, auto& result) { return result.clamp_max(1.75); },
     "result 0: 1 of 2 elements wrong; worst at [0,1]: expected 2, got 1.75",
     "return [result]"},
    {"neg(self=f32[1]{0})", [](auto& self, auto&) { return self.abs(); },
     "result 0: 1 of 1 elements wrong; worst at [0]: expected -0, got 0",
     "return [result.cpu().reciprocal()]"},
    {"neg(self=i32[1]{3})",
     [](auto& self, auto& result) {
       self.zero_();
       return result;
     },
     "the buffer of operand 0 changed: 1 of 1 elements wrong; worst at [0]: "
     "expected 3, got 0",
     "return [x]"},
    {"clone(self=f32[2])", [](auto& self, auto&) { return self; },
     "result 0 shares its memory with operand 0; it must be a new tensor",
     "x.untyped_storage().data_ptr()"},
    {"abs(self=f32[2])",
     [](auto&, auto& result) { return result.to(at::kHalf); },
     "result 0: expected dtype Float, got Half",
     "return [result.dtype, result.shape]"},
    {"t(self=f32[2,2])", [](auto& self, auto&) { return self; },
     "result 0: expected strides [1, 2], got [2, 1]",
     "return [result.stride()]"},
    {"abs(self=f32[2])",
     [](auto&, auto&) -> at::Tensor { throw std::runtime_error("no"); },
     "the CPU computes this; the device raised: no", "# waits for the call"},
    {"rand_like(self=f32[1000])",
     [](auto&, auto& result) { return result.square(); },
     "share of draws up to 0.0.*: expected 0.0..., got 0.1...", "draws <= 0.0"},
};

Outcome outcome_of(const Bug& bug) {
  Call call = parse_id(bug.id);
  Target target = target_of(call.op);
  target.on_device = [&, right = target.reference](Stack& stack) {
    auto self = stack[0].toTensor();
    right(stack);
    stack[0] = bug.spoil(self, stack[0].toTensor());
  };
  return check(call, target, {});
}

TEST(Findings, AreWordedOnlyByReportsAndOnlyOnce) {
  for (const Bug& bug : kBugs) {
    auto outcome = outcome_of(bug);
    EXPECT_EQ(outcome.detail, "");
    outcome.detail = "; a note";
    reports::put_into_words(outcome);
    reports::put_into_words(outcome);
    auto pattern = replaced(bug.sentence, "[", "\\[");
    EXPECT_THAT(outcome.detail, testing::MatchesRegex(pattern + "; a note"));
  }
}

TEST(Findings, RewordingOneDoesNotChangeItsReproducer) {
  for (const Bug& bug : kBugs) {
    auto outcome = outcome_of(bug);
    auto scripts = scripts_for(parse_id(bug.id), outcome, "mps", 0);
    EXPECT_THAT(scripts.python, testing::HasSubstr(bug.line));
    for (const Bug& other : kBugs) {
      Outcome reworded = outcome;
      reworded.detail = other.sentence;
      auto again = scripts_for(parse_id(bug.id), reworded, "mps", 0);
      EXPECT_EQ(again.python, scripts.python);
      EXPECT_EQ(again.gtest, scripts.gtest);
      EXPECT_EQ(answer_for(outcome, reworded), Answer::kFails);
    }
  }
}

} // namespace
} // namespace mpsgate::engine
