#include <ATen/ATen.h>
#include <gmock/gmock.h>

#include "harness/engine/calls/case_id.h"
#include "harness/engine/check/check.h"
#include "harness/engine/device/device.h"
#include "harness/engine/shrink/shrink.h"

namespace mpsgate::engine {
namespace {

using testing::HasSubstr;
using Condition = std::function<bool(const Stack&)>;

const Context& simulator() {
  static const Context context = open_device("sim");
  return context;
}

// The op, with a wrong result on the device where the condition holds.
Target planted(const std::string& op, const Condition& condition) {
  Target target = target_of(op);
  target.on_device = [right = target.on_device, condition](Stack& stack) {
    bool hit = condition(stack);
    right(stack);
    if (auto result = stack[0].toTensor(); hit) {
      stack[0] = (result == 0).to(result.scalar_type());
    }
  };
  return target;
}

struct Found {
  std::string id;
  std::string needs;
};

Found shrunk(const std::string& id, const Target& target) {
  Call call = parse_id(id);
  auto failure = check(call, target, simulator());
  EXPECT_EQ(failure.verdict, Verdict::kFail) << failure.cause;
  auto found =
      shrink_here(call, failure, target, simulator(), std::chrono::minutes(2));
  // The id alone must show the failure.
  auto again = check(parse_id(to_id(found.call)), target, simulator());
  EXPECT_EQ(again.cause, failure.cause);
  return {to_id(found.call), found.needs};
}

Found shrunk(const std::string& id, const Condition& condition) {
  return shrunk(id, planted(parse_id(id).op, condition));
}

const at::Tensor& first(const Stack& stack) {
  return stack[0].toTensor();
}

TEST(Shrink, ALargeCallIsHardlyRunAtItsOwnSize) {
  int large_runs = 0;
  auto found = shrunk(
      "neg(self=f16[61,57,55]:transposed0:offset3)/repeated",
      [&](const Stack& stack) {
        large_runs += first(stack).numel() > 100'000 ? 1 : 0;
        return true;
      });
  EXPECT_EQ(found.id, "neg(self=f32[1]{1.0})");
  EXPECT_EQ(large_runs, 4); // the repeats of the first failure
}

TEST(Shrink, ThreeConditionsShrinkToExactlyThoseThree) {
  auto found = shrunk(
      "add.Tensor(self=bool[40,30,50]:transposed1:offset5,"
      "other=bool[30,50]:stepped1,alpha=True)/repeated",
      [](const Stack& stack) {
        return first(stack).storage_offset() != 0 &&
            first(stack).scalar_type() == at::kBool &&
            first(stack).numel() > 32768;
      });
  EXPECT_EQ(
      found.needs,
      "only when `self` has a storage offset and the dtype is bool, from size "
      "32,769 on");
  EXPECT_EQ(
      found.id,
      "add.Tensor(self=bool[32769]{True,False,False,True,False,False,True}"
      ":offset1,other=bool[1]{False})");
}

// Any subset of the conditions, from a start that meets them all.
TEST(Shrink, NamesEachConditionThatIsPlantedAndNoOther) {
  const std::vector<std::pair<std::string, Condition>> conditions{
      {"`self` has a storage offset",
       [](const Stack& stack) { return first(stack).storage_offset() > 0; }},
      {"`other` is not contiguous",
       [](const Stack& stack) { return !stack[1].toTensor().is_contiguous(); }},
      {"`alpha` is given",
       [](const Stack& stack) { return stack[2].toScalar().toDouble() != 1; }},
      {"the dtype is float16",
       [](const Stack& stack) {
         return first(stack).scalar_type() == at::kHalf;
       }},
      {"from size 101 on",
       [](const Stack& stack) { return first(stack).numel() > 100; }}};
  for (unsigned mask = 0; mask < 1U << conditions.size(); ++mask) {
    auto found = shrunk(
        "add.Tensor(self=f16[4,6,9]:offset3,other=f16[4,6,9]:transposed1,"
        "alpha=3)",
        [&](const Stack& stack) {
          bool all = true;
          for (std::size_t i = 0; i < conditions.size(); ++i) {
            all = all && ((mask >> i & 1) == 0 || conditions[i].second(stack));
          }
          return all;
        });
    auto rest = found.needs;
    for (std::size_t i = 0; i < conditions.size(); ++i) {
      auto at = rest.find(conditions[i].first);
      EXPECT_EQ(at != std::string::npos, (mask >> i & 1) != 0) << found.needs;
      if (at != std::string::npos) {
        rest.erase(at, conditions[i].first.size());
      }
    }
    EXPECT_THAT(rest, testing::MatchesRegex("(only when|and|[, ])*"))
        << found.id;
  }
}

TEST(Shrink, TiedSizesShrinkTogether) {
  auto found = shrunk("mm(self=f32[90,90],mat2=f32[90,90])", [](auto& stack) {
    return first(stack).size(1) >= 75;
  });
  EXPECT_EQ(found.needs, "from size 75 on in dim 1 of `self`");
  EXPECT_THAT(found.id, HasSubstr("self=f32[1,75]"));
  EXPECT_THAT(found.id, HasSubstr("mat2=f32[75,1]"));
}

TEST(Shrink, ARemainderIsNoThreshold) {
  auto found = shrunk("abs(self=f32[1027])", [](const Stack& stack) {
    return first(stack).numel() % 4 == 3;
  });
  EXPECT_EQ(found.needs, "at size 3 (not 2 or 4)");
}

TEST(Shrink, KeepsTheValueThatMatters) {
  auto found = shrunk("abs(self=f32[20,30]:nan)", [](const Stack& stack) {
    return first(stack).cpu().isnan().any().item<bool>();
  });
  EXPECT_EQ(found.id, "abs(self=f32[1]{nan})");
  EXPECT_EQ(found.needs, "only when `self` holds a NaN");
}

TEST(Shrink, DimArgumentsAndIndicesFollowTheSizes) {
  auto found = shrunk(
      "index_select(self=f32[3,4,50],dim=-1,index=i32[6]:0..49)",
      [](const Stack& stack) {
        return stack[2].toTensor().scalar_type() == at::kInt;
      });
  EXPECT_EQ(found.id, "index_select(self=f32[1]{1.0},dim=0,index=i32[1]{0})");
  EXPECT_EQ(found.needs, "only when `index` is int32");
}

TEST(Shrink, AnotherFailureIsNoSmallerCase) {
  Target target = planted("abs", [](const Stack&) { return true; });
  target.on_device = [wrong = target.on_device](Stack& stack) {
    TORCH_CHECK(first(stack).numel() >= 5, "too short");
    wrong(stack);
  };
  auto found = shrunk("abs(self=f32[40])", target);
  EXPECT_THAT(found.id, HasSubstr("f32[5]"));
  EXPECT_EQ(found.needs, "");
}

TEST(Shrink, AStoppedSearchKeepsItsProgressAndClaimsNothing) {
  int tries = 0;
  auto found = shrink(
      parse_id("abs(self=f16[40]:offset2)/repeated"), target_of("abs"),
      [&](const Call&) {
        return ++tries == 1 ? Answer::kFails
            : tries == 2    ? Answer::kPasses
                            : Answer::kStop;
      },
      0);
  EXPECT_EQ(to_id(found.call), "abs(self=f16[40]:offset2)");
  EXPECT_EQ(found.needs, "");
  EXPECT_EQ(tries, 3);
}

TEST(Answer, ErrorsMayDifferOnlyInTheirNumbers) {
  auto error = [](const char* text) { return Outcome::fail("error", text); };
  EXPECT_EQ(answer_for(error("bad [2, 3]"), error("bad [1]")), Answer::kFails);
  EXPECT_EQ(answer_for(error("bad [2]"), error("odd [2]")), Answer::kUnclear);
  EXPECT_EQ(answer_for(error("bad"), Outcome::skip("no")), Answer::kUnclear);
}

} // namespace
} // namespace mpsgate::engine
