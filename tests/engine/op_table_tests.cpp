#include "harness/engine/mutators/mutation.h"
#include "tests/engine/twisted.h"

namespace mpsgate::engine {
namespace {

TEST(OpTable, HasRowsOnlyForOpsThatExist) {
  if (TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR < 13) {
    GTEST_SKIP() << "the table has ops that came with torch 2.13";
  }
  ASSERT_GT(op_table().size(), 100);
  for (const auto& [op, traits] : op_table()) {
    EXPECT_TRUE(aten_overloads().contains(op)) << op;
    bool has_windows = traits.has(kPicksInWindow) || traits.has(kUnpools) ||
        traits.has(kWindowSkipsInput);
    EXPECT_EQ(traits.window_dims > 0, has_windows) << op;
  }
}

TEST(OpTable, GoesByTheWholeName) {
  EXPECT_TRUE(op_has("igamma_", kLongSeries));
  EXPECT_FALSE(op_has("digamma", kLongSeries));
  EXPECT_TRUE(traits_of("linalg_solve").has(kSolver));
  EXPECT_THAT(traits_of("mine::linalg_solve").rules, testing::IsEmpty());
}

TEST(OpTable, MakesNoCallForWhichTheCpuIsNoReference) {
  auto is_left_out = [](const std::string& id) {
    Call call = parse_id(id);
    return cpu_mishandles(call, target_of(call.op).traits);
  };
  // Each has the first ending where it is left out, and the second where not.
  for (const auto& [start, left_out, made] :
       std::vector<std::array<std::string, 3>>{
           {"logit(self=f32[3],eps=", "0.9)", "0.3)"},
           {"scaled_dot_product_attention(query=f32[2,", "0,3,4])", "1,3,4])"},
           {"topk(self=f32[],k=", "0)", "1)"},
           {"unique_dim(self=f32[3,2]", ":nan,dim=0)", ",dim=0)"},
           {"pixel_shuffle(self=f32[4,", "0,2],upscale_factor=2)",
            "1,2],upscale_factor=2)"},
           {"upsample_nearest1d.vec(input=f32[1,1,3],output_size=None,scale_"
            "factors=",
            "[1.3])", "[2.0])"},
           {"max_pool1d_with_indices(self=f32[1,1,2],kernel_size=[2],dilation=",
            "[3])", "[1])"},
           {"instance_norm(input=f32[1,2,4],running_mean=", "i64[2])",
            "f32[2])"}}) {
    EXPECT_TRUE(is_left_out(start + left_out)) << start;
    EXPECT_FALSE(is_left_out(start + made)) << start;
  }
}

} // namespace
} // namespace mpsgate::engine
