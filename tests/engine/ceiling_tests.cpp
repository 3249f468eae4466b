// Whatever a budget's terms add up to, the promised errors are red.

#include <regex>

#include "harness/engine/calls/rng.h"
#include "tests/engine/twisted.h"

namespace mpsgate::engine {
namespace {

using testing::HasSubstr;

TEST(Ceiling, HoldsForLongSumsOfAlikeTerms) {
  for (std::string id :
       {"sum(self=f32[65536]:ties)", "mean(self=f32[1000000]{0.3})",
        "cumsum(self=f32[200000]{0.3},dim=0)",
        "dot(self=f32[300000]{0.3},tensor=f32[300000]{0.7})"}) {
    EXPECT_EQ(changed(id, scaled(1.001)), "values") << id;
    EXPECT_EQ(changed(id, scaled(1.00001)), "pass") << id;
  }
}

TEST(Ceiling, HoldsInHalfPrecision) {
  for (std::string id :
       {"mul.Tensor(self=T[5],other=T[5])", "prod(self=T[3]:1..2)",
        "mm(self=T[8,16],mat2=T[16,8])", "sum(self=T[1000]:1..9)",
        "softmax.int(self=T[4,33]:-1..1,dim=1)"}) {
    for (auto [dtype, factor] : {std::pair{"bf16", 1.03}, {"f16", 1.01}}) {
      auto typed = std::regex_replace(
          id, std::regex(R"(T\[)"), dtype + std::string("["));
      EXPECT_EQ(changed(typed, scaled(factor)), "values") << typed;
    }
  }
}

TEST(Ceiling, HoldsForHalvesJustAboveTheSubnormals) {
  for (const char* id :
       {"mul.Scalar(self=f16[9]:0.0003..0.0004,other=1.3)",
        "softmax.int(self=f16[2000]:0..0.5,dim=0)"}) {
    EXPECT_EQ(changed(id, scaled(1.01)), "values") << id;
  }
}

TEST(Ceiling, IsNotRaisedByAnOutlierThatReachesMostElements) {
  auto first_two_off = [](const at::Tensor& x) {
    x.slice(0, 0, 2) *= 1.001;
    return x;
  };
  EXPECT_EQ(
      changed("cumsum(self=f32[6]{1,1,1e6,1,1,1},dim=0)", first_two_off),
      "values");
}

TEST(Ceiling, IsThatOfTheResultsDtypeBesideANarrowerOperand) {
  EXPECT_EQ(
      changed("atan2(self=f32[50],other=f16[50])", scaled(1.001)), "values");
  EXPECT_NE(
      changed("cumsum(self=f16[9]:1..9,dim=0,dtype=f32)", scaled(1.001)),
      "pass");
}

TEST(Ceiling, IsNotRaisedByElementsThatOverflow) {
  EXPECT_NE(
      changed(
          "mv(self=f32[3,2]{3e38,3e38,3e38,3e38,1,2},vec=f32[2]{4,5})",
          scaled(1.001)),
      "pass");
}

TEST(Ceiling, IsNotEscapedByTakingASteepSlopeForAJump) {
  for (int size = 4; size < 60; ++size) {
    auto id = fmt::format(
        "mse_loss(self=f32[{0}]:1000..1001,target=f32[{0}]:1000..1001)", size);
    EXPECT_NE(changed(id, scaled(1.001)), "pass") << id;
  }
}

TEST(Ceiling, IsNotRaisedByAnOutlier) {
  auto all_but_the_outlier = [](const at::Tensor& x) {
    return at::where(x.abs() > 1000, x, x * 1.01);
  };
  for (std::string id :
       {"cumsum(self=f32[8]{1,2,3,4,5,6,7,1e6},dim=0)",
        "sum.dim_IntList(self=f32[4,2]{1,2,3,4,5,6,7,1e6},dim=[1])",
        "mv(self=f32[4,2]{1,2,3,4,5,6,7,1e6},vec=f32[2]{1})"}) {
    EXPECT_EQ(changed(id, all_but_the_outlier), "values") << id;
  }
}

TEST(Ceiling, MakesASkipOfWhatTheBudgetCannotVerify) {
  // The terms cancel to a millionth of their size.
  std::string id = "sum(self=f32[3]{1e6,1,-1e6})";
  EXPECT_THAT(changed(id, scaled(1.05)), HasSubstr("too ill conditioned"));
  EXPECT_EQ(changed(id, scaled(1.0001)), "pass");
  EXPECT_EQ(changed(id, scaled(100)), "values");
}

// A wrong result of one of these must be red, however it is wrong.
constexpr std::array kWellConditioned{
    "add.Tensor(self=T[N]:1..9,other=T[N]:1..9)",
    "exp(self=T[N]:-2..2)",
    "sqrt(self=T[N]:1..9)",
    "sum.dim_IntList(self=T[3,N]:1..9,dim=[1])",
    "mean(self=T[N]:ties:1..9)",
    "cumsum(self=T[N]:1..9,dim=0)",
    "prod.dim_int(self=T[N,2]:1..3,dim=1)",
    "mm(self=T[3,N]:0.5..1,mat2=T[N,4]:0.5..1)",
    "softmax.int(self=T[N,5]:-1..1,dim=1)",
    "linalg_vector_norm(self=T[N,4]:1..9,dim=[1])",
    "linalg_norm(self=T[N,4]:1..9,ord=1)",
    "conv1d(input=T[1,2,N]:1..2,weight=T[3,2,3]:1..2)",
    "avg_pool1d(self=T[2,N]:1..9,kernel_size=[3])",
    "amax(self=T[N,3]:1..9,dim=[1])",
    "fft_fftshift(self=T[N]:1..9)",
    "sort(self=T[N]:1..9)",
    "index_select(self=T[N]:1..9,dim=0,index=i64[7]:0..2)"};

Change random_spoiler(Rng& rng, double least) {
  auto share = least * std::pow(30, rng.unit());
  auto factor = rng.below(2) == 0 ? 1 + share : 1 / (1 + share);
  const std::array<Change, 6> changes{
      scaled(factor),
      scaled(-1),
      scaled(0),
      scaled(NAN),
      scaled(INFINITY),
      [factor](const at::Tensor& x) { return x + x.max() * (factor - 1); }};
  // Every element, only one, or a random part.
  return [change = changes.at(rng.below(changes.size())), reach = rng.below(3),
          place = rng.next()](const at::Tensor& x) {
    auto order = at::arange(x.numel()).view(x.sizes());
    auto first = static_cast<std::int64_t>(place % x.numel());
    auto hit = reach == 0 ? order >= 0
                          : (reach == 1 ? order == first : order >= first);
    // The ceiling follows the typical element, so the largest stands for it.
    return at::where(hit | (x == x.max()), change(x), x);
  };
}

TEST(Ceiling, MakesAnyRandomlySpoiledResultRed) {
  constexpr std::array<std::pair<const char*, double>, 3> kPromises{
      {{"f32[", 0.00101}, {"f16[", 0.0102}, {"bf16[", 0.031}}};
  Rng rng(2027);
  for (int trial = 0; trial < 600; ++trial) {
    auto [dtype, least] = kPromises.at(rng.below(kPromises.size()));
    auto size = static_cast<int>(3 * std::pow(1000, rng.unit()));
    auto id = std::regex_replace(
        std::regex_replace(
            kWellConditioned.at(rng.below(kWellConditioned.size())),
            std::regex(R"(T\[)"), dtype),
        std::regex("N"), std::to_string(size));
    ASSERT_EQ(changed(id, scaled(1)), "pass") << id;
    EXPECT_EQ(changed(id, random_spoiler(rng, least)), "values")
        << id << ", trial " << trial;
  }
}

} // namespace
} // namespace mpsgate::engine
