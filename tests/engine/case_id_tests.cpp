#include <gmock/gmock.h>

#include "harness/core/files.h"
#include "harness/engine/calls/case_id.h"
#include "harness/engine/calls/rng.h"
#include "harness/engine/check/operands.h"
#include "harness/engine/seeds/seeds.h"

namespace mpsgate::engine {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// clang-format off
const std::vector<std::string> kIds{
    "add.Tensor(self=f32[5,5]:transposed0:offset3,other=f32[5]:nan,alpha=2)/inplace",
    "div.Tensor_mode(self=i64[2]{-616,9007199254740993},other=f64[]{0.1}:number,rounding_mode=\"a \\\"b\\\"\")",
    "index.Tensor(self=c64[3,4]:conj,indices=[None,i64[2]:distinct:0..3:host])/grad:expanded0/chained",
    "mul.Scalar(self=f16[]:-0.001..0.001,other=1e-07);mul.Scalar(self=f16[],other=1-2j)/out:strides[2,1]",
    "full(size=[2,3],fill_value=-inf,dtype=bf16,device=tested)/threads",
    "my::op.x(a=f32[2]{-0.0,nan}:grad,b=f32[2]:same0,c=None,d=[True,False])",
};
// clang-format on

at::Tensor operand_in(const std::string& text, std::uint64_t seed = 0) {
  Call call = parse_id("f(x=" + text + ")");
  Prepared prepared = prepare(*operands_of(call)[0], seed);
  return view_into(prepared.image, prepared);
}

TEST(CaseId, ReadsBackWhatItWrites) {
  for (const auto& id : kIds) {
    EXPECT_EQ(to_id(parse_id(id)), id);
  }
}

TEST(CaseId, IgnoresSpacesAsPeopleTypeThem) {
  EXPECT_EQ(
      to_id(parse_id(" add.Tensor( self = f32[5, 5], alpha = 2 ) /out\r\n")),
      "add.Tensor(self=f32[5,5],alpha=2)/out");
}

TEST(CaseId, NamesThePlaceAndCauseOfAMistake) {
  auto refused = [](const char* why) {
    return ThrowsMessage<std::invalid_argument>(HasSubstr(why));
  };
  EXPECT_THAT(
      [] { parse_id("neg(self=f32[2"); },
      refused("',' or ']' at character 15"));
  EXPECT_THAT(
      [] { parse_id("neg(self=f32[2]:sideways)"); }, refused("a layout"));
  EXPECT_THAT(
      [] { parse_id("neg(self=f32[2]:same0)"); },
      refused("an earlier operand"));
  EXPECT_THAT([] { parse_id("neg(self=f32[2]#0)"); }, refused("seed calls"));
  EXPECT_THAT(
      [] { parse_id("neg(self=f32[9999999,9999999])"); }, refused("2^40"));
  EXPECT_THAT([] { parse_id(std::string(2 << 20, 'a')); }, refused("1 MiB"));
}

TEST(CaseId, DamagedIdsAreRefusedOrReadBackStably) {
  Rng rng(1);
  int read = 0;
  for (int round = 0; round < 30000; ++round) {
    std::string id = rng.pick(kIds);
    const std::string& donor = rng.pick(kIds);
    id.replace(
        rng.below(id.size()), rng.below(4),
        donor.substr(rng.below(donor.size()), rng.below(5)));
    try {
      std::string written = to_id(parse_id(id));
      ++read;
      EXPECT_NO_THROW(EXPECT_EQ(to_id(parse_id(written)), written)) << id;
    } catch (const std::invalid_argument& refusal) {
      EXPECT_THAT(refusal.what(), HasSubstr("at character"));
    }
  }
  EXPECT_GT(read, 1000);
}

TEST(Operands, HaveTheLayoutThatTheirIdNames) {
  EXPECT_THAT(
      operand_in("f32[2,3,4]:transposed1").strides().vec(),
      ElementsAre(12, 1, 3));
  EXPECT_THAT(
      operand_in("f32[2,3,4]:sliced1").strides().vec(), ElementsAre(24, 4, 1));
  EXPECT_THAT(
      operand_in("f32[2,3,4]:stepped2").strides().vec(), ElementsAre(24, 8, 2));
  EXPECT_THAT(
      operand_in("f32[2,3,4]:expanded1").strides().vec(), ElementsAre(4, 0, 1));
  EXPECT_TRUE(operand_in("f32[2,3,4,5]:channels_last")
                  .is_contiguous(at::MemoryFormat::ChannelsLast));
  EXPECT_EQ(operand_in("f32[2]:offset3").storage_offset(), 3);
}

TEST(Operands, AreViewsAsUsersMakeThem) {
  auto window = operand_in("f32[2,3]:window:offset1");
  EXPECT_EQ(window.strides(), (c10::IntArrayRef{6, 1}));
  EXPECT_EQ(window._base().dim(), 2);
  EXPECT_EQ(
      operand_in("f32[2,3,4,5]:channel_slice").strides(),
      (c10::IntArrayRef{120, 1, 30, 6}));
  EXPECT_FALSE(operand_in("f32[2]:offset3:data").is_view());
}

TEST(Operands, HaveTheSameValuesInEveryLayout) {
  for (std::string layout :
       {":reversed:offset3", ":stepped0", ":conj", ":neg:sliced1"}) {
    EXPECT_TRUE(operand_in("c64[3,4]" + layout).equal(operand_in("c64[3,4]")))
        << layout;
  }
  EXPECT_FALSE(operand_in("f32[9]", 1).equal(operand_in("f32[9]", 2)));
}

TEST(SeedCache, KeepsCallsAndValuesAndNoticesAnyDamage) {
  Call call = parse_id("neg(self=f32[3]{1,2,3})");
  operands_of(call)[0]->values.label = "abc";
  std::filesystem::path folder = testing::TempDir();
  write_seeds(folder, "mpsgate_test", {call});
  std::string bytes = read_file(folder / "mpsgate_test.seeds", kMiB);
  auto calls = decode_seeds(bytes);
  ASSERT_EQ(calls.size(), 1);
  EXPECT_EQ(to_id(calls[0]), "neg(self=f32[3]#abc)");
  EXPECT_TRUE(
      operands_of(calls[0])[0]->values.data.equal(at::tensor({1.F, 2.F, 3.F})));
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string flipped = bytes;
    flipped[i] ^= 1;
    EXPECT_THROW(decode_seeds(flipped), std::runtime_error);
    EXPECT_THROW(decode_seeds(bytes.substr(0, i)), std::runtime_error);
  }
}

} // namespace
} // namespace mpsgate::engine
