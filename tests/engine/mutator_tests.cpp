#include <gmock/gmock.h>

#include <set>

#include "harness/engine/calls/case_id.h"
#include "harness/engine/cases/cases.h"
#include "harness/engine/mutators/axes.h"
#include "harness/engine/mutators/mutate.h"
#include "harness/engine/mutators/mutation.h"
#include "harness/engine/mutators/mutators.h"

namespace mpsgate::engine {
namespace {

using testing::Contains;
using testing::ContainsRegex;

std::vector<std::string> ids_of(const std::vector<Call>& calls) {
  std::vector<std::string> ids;
  std::ranges::transform(calls, std::back_inserter(ids), to_id);
  return ids;
}

std::vector<std::string> mutations_of(
    const std::string& id,
    std::uint64_t seed = 0) {
  std::vector<Call> seeds{parse_id(id)};
  return ids_of(mutate(seeds, target_of(seeds[0].op), {Level::kQuick, seed}));
}

// The call with each axis in turn at 40.
std::vector<std::string> grown(const std::string& id) {
  Call call = parse_id(id);
  Base base{call, target_of(call.op), {}, Level::kQuick};
  Axes axes(base);
  std::vector<Call> calls;
  calls.reserve(axes.all().size());
  for (std::size_t axis = 0; axis < axes.all().size(); ++axis) {
    calls.push_back(
        base.with(axes.resize(axes.with(axes.as_in_base(), axis, 40))));
  }
  return ids_of(calls);
}

TEST(CpuLimits, KeepLongBatchedTransformsFromMklAlone) {
  auto is_left_out = [](const char* id) {
    Call call = parse_id(id);
    return cpu_mishandles(call, target_of(call.op).traits);
  };
  EXPECT_EQ(is_left_out("fft_fftn(self=c64[2,513,2],dim=[1,0])"), at::hasMKL());
  EXPECT_EQ(is_left_out("fft_fft2(self=f32[2,2,2],s=[1025,2])"), at::hasMKL());
  EXPECT_FALSE(is_left_out("fft_fftn(self=c64[2,512,2],dim=[1,0])"));
  EXPECT_FALSE(is_left_out("fft_fft(self=c64[2,1025,2],dim=1)"));
}

TEST(Mutators, PutCallsWithEqualOperandShapesTogether) {
  std::vector<Call> seeds{parse_id("softmax.int(self=f32[3,4],dim=1)")};
  std::set<std::pair<at::ScalarType, std::vector<std::int64_t>>> seen;
  std::size_t stretches = 0;
  const Operand* last = nullptr;
  for (const Call& call : mutate(seeds, target_of("softmax.int"), {})) {
    const Operand* self = operands_of(call).at(0);
    seen.emplace(self->dtype, self->sizes);
    stretches += last == nullptr || last->dtype != self->dtype ||
        last->sizes != self->sizes;
    last = self;
  }
  EXPECT_GT(seen.size(), 100);
  EXPECT_EQ(stretches, seen.size());
}

TEST(Mutators, MakeFewChangesAtTheSizeOfALargeSeed) {
  auto ids = mutations_of("mm(self=f32[300,200],mat2=f32[200,70])");
  EXPECT_THAT(ids, Contains("mm(self=f16[300,200],mat2=f16[200,70])"));
  EXPECT_THAT(ids, Contains(ContainsRegex("300,200.*/grad")));
  EXPECT_THAT(ids, Contains("mm(self=f32[33,34]:transposed0,mat2=f32[34,35])"));
  EXPECT_THAT(ids, Contains(ContainsRegex("300,200")).Times(testing::Lt(20)));
}

TEST(Mutators, NeverAskForMillionsOfSlices) {
  for (const char* id :
       {"unsafe_split.Tensor(self=f32[3,4],split_size=2,dim=1)",
        "unique_dim_consecutive(self=f32[3,4],dim=1)"}) {
    std::vector<Call> seeds{parse_id(id)};
    auto ids = ids_of(mutate(seeds, target_of(seeds[0].op), {Level::kFull}));
    EXPECT_THAT(ids, Contains(testing::HasSubstr("4097"))) << id;
    EXPECT_THAT(ids, Contains(ContainsRegex("4194305|16777219")).Times(0))
        << id;
  }
}

TEST(Axes, FindsWhichEqualSizesAreTied) {
  EXPECT_THAT(
      grown("mm(self=f32[5,5],mat2=f32[5,5])"),
      testing::ElementsAre(
          "mm(self=f32[40,5],mat2=f32[5,5])",
          "mm(self=f32[5,40],mat2=f32[40,5])",
          "mm(self=f32[5,5],mat2=f32[5,40])"));
  EXPECT_THAT(
      grown("layer_norm(input=f32[3,4],normalized_shape=[4],weight=f32[4])"),
      Contains(
          "layer_norm(input=f32[3,40],normalized_shape=[40],weight=f32[40])"));
}

TEST(Axes, LetsIndicesReachTheNewEndAndKernelsGrowTheirInput) {
  EXPECT_THAT(
      grown("index_select(self=f32[5,3],dim=0,index=i64[2]{0,4})"),
      Contains(
          "index_select(self=f32[40,3],dim=0,index=i64[2]:distinct:0..39)"));
  EXPECT_THAT(
      grown("conv1d(input=f32[2,3,7],weight=f32[4,3,5])"),
      Contains("conv1d(input=f32[2,3,42],weight=f32[4,3,40])"));
}

TEST(Pairwise, MeetsEveryPairInFarFewerRowsThanTheProduct) {
  std::vector<std::size_t> counts{9, 0, 7, 5, 1, 8};
  Rng rng(3);
  auto rows = pairwise_rows(counts, rng);
  for (std::size_t one = 0; one < counts.size(); ++one) {
    for (std::size_t other = 0; other < one; ++other) {
      std::set<std::pair<std::size_t, std::size_t>> met;
      for (const auto& row : rows) {
        if (row[one] != 0 && row[other] != 0) {
          met.emplace(row[one], row[other]);
        }
      }
      EXPECT_EQ(met.size(), counts[one] * counts[other]);
    }
  }
  EXPECT_LT(rows.size(), 110);
}

TEST(Mutate, GivesEveryKindOfMutation) {
  auto ids = mutations_of("add.Tensor(self=f32[4,5],other=f32[4,5])");
  for (const char* kind :
       {"self=bf16.*other=bf16",
        "self=f32.*other=i64",
        "/inplace",
        "/clone",
        "/out:stepped",
        "/grad:expanded",
        "other=[^=]*:transposed",
        ":channels_last",
        ":window",
        ":channel_slice",
        ":data",
        ":offset4099",
        ":conj",
        ":same0",
        ":host",
        ":number",
        "\\[0,5\\]",
        "65537",
        ":nan",
        ":1000..1001",
        "alpha=0",
        ";",
        "/threads",
        "/leak",
        "/dirty"}) {
    EXPECT_TRUE(testing::Value(ids, Contains(ContainsRegex(kind)))) << kind;
  }
}

TEST(Mutate, CrossesALongAxisWithEachDtypeAndEachSign) {
  auto ids = mutations_of("amax(self=f32[4,5],dim=[1])");
  EXPECT_THAT(ids, Contains("amax(self=i64[1,33]:-9..-1,dim=[1])"));
  EXPECT_THAT(ids, Contains("amax(self=bool[1,1025],dim=[1])"));
  EXPECT_THAT(ids, Contains("amax(self=bf16[1,65537],dim=[1])"));
}

TEST(Mutate, GivesAProductOneLongAndOneWideSideInHalf) {
  EXPECT_THAT(
      mutations_of("mm(self=f32[3,4],mat2=f32[4,5])"),
      Contains(
          ContainsRegex("self=b?f16\\[2,128\\],mat2=b?f16\\[128,1025\\]")));
}

TEST(Mutate, LeavesOutWhatTheCpuGetsWrong) {
  EXPECT_THAT(
      mutations_of(
          "_upsample_bilinear2d_aa(self=f32[1,2,6,5],output_size=[3,4],align_"
          "corners=False)"),
      testing::AllOf(
          Contains(ContainsRegex("output_size=\\[1,4\\]")),
          testing::Not(Contains(ContainsRegex("output_size=\\[[0-9]+,1\\]")))));
}

TEST(Mutate, KeepsBFloat16FromTheFusedSgdThatOverrunsIt) {
  EXPECT_THAT(
      mutations_of(
          "_fused_sgd_.tensor_lr(lr=f32[]{0.01},self=[f32[5]],grads=[f32[5]],"
          "momentum_buffer_list=[f32[5]],weight_decay=0.1,momentum=0.9,"
          "dampening=0.0,nesterov=False,maximize=False,is_first_step=False)"),
      testing::AllOf(
          Contains(ContainsRegex("self=.f16")),
          testing::Not(Contains(ContainsRegex("bf16")))));
}

TEST(Hazard, IsLargeWhereOnlyTheResultWouldBe) {
  auto is_large = [](const char* id) {
    Call call = parse_id(id);
    return case_of(call, target_of(call.op)).hazard == Hazard::kLarge;
  };
  EXPECT_TRUE(is_large("outer(self=f32[32769],vec2=f32[65537])"));
  EXPECT_TRUE(is_large("linspace(start=0,end=1,steps=2147483649)"));
  EXPECT_TRUE(is_large("tril_indices(row=32769,col=65537)"));
  EXPECT_FALSE(is_large("dot(self=f32[65537],tensor=f32[65537])"));
}

TEST(Mutate, DependsOnTheSeedAloneAndEveryIdRebuildsItsCall) {
  std::string seed_call = "cumsum(self=f32[4,5],dim=1)";
  auto ids = mutations_of(seed_call);
  EXPECT_TRUE(ids == mutations_of(seed_call));
  EXPECT_FALSE(ids == mutations_of(seed_call, 1));
  for (const auto& id : ids) {
    ASSERT_EQ(to_id(parse_id(id)), id);
  }
}

TEST(Transfers, GoEachWayWithCastsAndAFreedSource) {
  auto ids = ids_of(transfers_through("copy_", {}));
  for (const char* kind :
       {"self=f64[^=]*:host,src=f16", "src=bool[^=]*:offset3:host",
        "non_blocking=True\\)/freed"}) {
    EXPECT_TRUE(testing::Value(ids, Contains(ContainsRegex(kind)))) << kind;
  }
}

TEST(Sequences, ChangeAStrideAndNoSize) {
  EXPECT_THAT(
      mutations_of("conv1d(input=f32[2,3,2],weight=f32[4,3,2],stride=[2])"),
      Contains(ContainsRegex(
          R"(2,3,5\]:grad.*stride=\[2\].*;.*2,3,5\]:grad.*stride=\[3\])")));
}

TEST(Arguments, OfAnInternalOpVaryWhereTheyAreOnlyNumbers) {
  auto ids = mutations_of(
      "leaky_relu_backward(grad_output=f32[3],self=f32[3],negative_slope=0.1,"
      "self_is_result=False)");
  EXPECT_THAT(ids, Contains(testing::HasSubstr("negative_slope=2.5")));
  EXPECT_THAT(ids, testing::Each(testing::HasSubstr("self_is_result=False")));
}

TEST(Sequences, RepeatACastWithALazyBit) {
  EXPECT_THAT(
      ids_of(transfers_through("copy_", {Level::kQuick, 0})),
      Contains(
          "copy_(self=c32[7],src=c64[7]);copy_(self=c32[7],src=c64[7]:conj)"));
}

TEST(Sequences, DifferInOneThingThatACacheKeyMayLack) {
  for (
      auto [seed, pair] : std::vector<std::pair<const char*, const char*>>{
          {"sin(self=f32[3,4])", R"(^sin\(self=c64\[3,4\]\);.*:conj\)$)"},
          {"mm(self=f32[3,4],mat2=f32[4,5])",
           R"(4,5\]\);.*4,5\]:transposed0\)$)"},
          {"layer_norm(input=f32[2,3,4],normalized_shape=[3,4],weight=f32[3,4]"
           ")",
           R"(=\[3,4\],weight=None.*;.*=\[4\],weight=None)"},
          {"conv1d(input=f32[2,3,9],weight=f32[4,3,3],padding=[0])",
           R"(padding=\[0\],stride=\[3\]\);.*padding=\[1\],stride=\[3\]\)$)"}}) {
    EXPECT_THAT(mutations_of(seed), Contains(ContainsRegex(pair))) << seed;
  }
}

TEST(Mutators, EmptyAnAxisBesideUnitAndEmptyOnes) {
  auto ids = mutations_of("topk(self=f32[4,5],k=3,dim=1)");
  EXPECT_THAT(ids, Contains("topk(self=f32[0,1],k=1,dim=1)"));
  EXPECT_THAT(ids, Contains("topk(self=f32[4,0],k=0,dim=1)"));
}

TEST(Mutators, GuardEveryOperandOfAnOpThatTrustsItsArguments) {
  EXPECT_THAT(
      mutations_of(
          "elu_backward(grad_output=f32[3],alpha=1,scale=1,input_scale=1,is_"
          "result=False,self_or_result=f32[3])"),
      Contains(
          ContainsRegex(R"(:offset16,.*self_or_result=f32\[3\]:offset16)")));
}

TEST(Sequences, TryEachArgumentAndKeepTheResultsSizes) {
  auto ids = mutations_of(
      "avg_pool2d(self=f32[2,3,6,6],kernel_size=[3],stride=[1],padding=[0])");
  EXPECT_THAT(
      ids,
      Contains(ContainsRegex(
          R"(6,6\]:grad.*;.*self=f32\[2,3,6,4\]:grad.*padding=\[0,1\])")));
  EXPECT_THAT(
      mutations_of("hardshrink(self=f32[3],lambd=0.5)"),
      Contains(ContainsRegex(R"(257.*lambd=0.125.*;.*257.*lambd=0.875)")));
}

} // namespace
} // namespace mpsgate::engine
