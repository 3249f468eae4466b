#include "harness/engine/calls/rng.h"
#include "oracles/oracles.h"
#include "tests/engine/twisted.h"

namespace mpsgate::engine {
namespace {

TEST(MetadataOracle, JudgesDtypeSizesAndAskedForStrides) {
  auto contiguous = [](const at::Tensor& x) { return x.contiguous(); };
  EXPECT_EQ(
      changed(
          "neg(self=f32[3])",
          [](const at::Tensor& x) { return x.to(at::kHalf); }),
      "metadata");
  EXPECT_EQ(
      changed(
          "neg(self=f32[3])",
          [](const at::Tensor& x) { return x.unsqueeze(0); }),
      "metadata");
  EXPECT_EQ(
      changed("clone(self=f32[2,3,4,5],memory_format=2)", contiguous),
      "metadata");
  EXPECT_EQ(changed("neg(self=f32[3,4]:transposed0)", contiguous), "pass");
}

TEST(AliasingOracle, WantsCopiesAndViewsWhereTheSchemaHasThem) {
  EXPECT_EQ(
      computed(
          "clone(self=f32[3])", [](const at::Tensor& x) { return x.alias(); }),
      "aliasing");
  EXPECT_EQ(
      computed(
          "alias(self=f32[3])", [](const at::Tensor& x) { return x.clone(); }),
      "aliasing");
  EXPECT_EQ(
      computed(
          "alias(self=f32[3])", [](const at::Tensor& x) { return x.detach(); }),
      "pass");
}

TEST(MemoryOracle, SeesWritesToInputsAndAroundViews) {
  auto clear = [](std::int64_t position) -> Twist {
    return [position](Stack& arguments, Stack&) {
      arguments[0].toTensor().as_strided({}, {}, position).zero_();
    };
  };
  EXPECT_EQ(twisted("neg(self=f32[3])", clear(1)), "input changed");
  EXPECT_EQ(twisted("zero_(self=f32[3]:stepped0)", clear(1)), "stray write");
  EXPECT_EQ(twisted("zero_(self=f32[3]:offset3)", clear(6)), "stray write");
  EXPECT_EQ(twisted("zero_(self=f32[3]:stepped0)", clear(2)), "pass");
}

TEST(MemoryOracle, SeesAnUpdateOfOneElementTooMany) {
  auto overruns = [](Stack& arguments, Stack&) {
    arguments[0].toTensor().as_strided({1}, {1}, 6).mul_(2);
  };
  for (std::string dtype : {"f32", "f16", "bf16"}) {
    EXPECT_EQ(
        twisted("mul_.Scalar(self=" + dtype + "[3]:offset3,other=2)", overruns),
        "stray write");
  }
}

TEST(MemoryOracle, SeesAnOutputThatWasNeverWritten) {
  Target idle = target_of("neg.out");
  idle.on_device = [](Stack& stack) { stack = {stack.back()}; };
  Target target = target_of("neg");
  target.out = &idle;
  EXPECT_EQ(
      check(parse_id("neg(self=i32[3])/out"), target, {}).cause, "unwritten");
}

TEST(LeakOracle, TellsALeakFromACache) {
  Tensors kept;
  auto keep = [&](std::size_t most) -> Change {
    return [&kept, most](const at::Tensor& x) {
      kept.resize(std::min(kept.size(), most));
      kept.push_back(x.clone());
      return x;
    };
  };
  EXPECT_EQ(changed("neg(self=f32[4096])/leak", keep(20)), "pass");
  EXPECT_EQ(changed("neg(self=f32[4096])/leak", keep(1000)), "leak");
}

TEST(History, FindsACacheKeyThatLeavesAnArgumentOut) {
  c10::IValue cached;
  auto first_scalar_wins = [&](const Target& real, Stack& stack) {
    stack[1] = cached = cached.isNone() ? stack[1] : cached;
    real.reference(stack);
  };
  std::string id = "mul.Scalar(self=f32[3],other=4e-07)";
  EXPECT_EQ(verdict(id, first_scalar_wins), "pass");
  cached = {};
  EXPECT_EQ(
      verdict("mul.Scalar(self=f32[3],other=1e-07);" + id, first_scalar_wins),
      "values");
}

TEST(LeakOracle, GivesOneVerdictNearItsLimitWhateverTheAllocatorCaches) {
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    for (std::int64_t leak : {512, 528}) {
      Rng rng(seed, "cached");
      std::int64_t held = 0;
      auto in_use = [&] {
        return held + static_cast<std::int64_t>(rng.below(1400));
      };
      EXPECT_EQ(
          judge_leak([&] { held += leak; }, in_use).has_value(), leak > 520)
          << seed;
    }
  }
}

} // namespace
} // namespace mpsgate::engine
