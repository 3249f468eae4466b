#include <ATen/CPUGeneratorImpl.h>

#include "tests/engine/twisted.h"

namespace mpsgate::engine {
namespace {

TEST(TiesOracle, AllowsAnotherIndexUnlessTheFirstIsPromised) {
  auto index = [](const std::vector<std::int64_t>& indices) -> Twist {
    return [indices](Stack&, Stack& results) {
      results.back() = at::tensor(indices).view_as(results.back().toTensor());
    };
  };
  EXPECT_EQ(twisted("sort(self=f32[3]{1,1,2})", index({1, 0, 2})), "pass");
  EXPECT_EQ(twisted("sort(self=f32[3]{1,1,2})", index({1, 1, 2})), "values");
  EXPECT_EQ(twisted("sort(self=f32[3]{1,1,2})", index({0, 2, 1})), "values");
  EXPECT_EQ(
      twisted("sort.stable(self=f32[3]{1,1,2},stable=True)", index({1, 0, 2})),
      "values");
  EXPECT_EQ(twisted("argmax(self=f32[3]{2,2,1})", index({1})), "values");
}

TEST(TiesOracle, AllowsAnyValueThatIsAsFrequent) {
  auto mode = [](float value, std::int64_t index) -> Twist {
    return [=](Stack&, Stack& results) {
      results = {at::scalar_tensor(value), at::scalar_tensor(index, at::kLong)};
    };
  };
  EXPECT_EQ(twisted("mode(self=f32[5]{1,1,2,2,3})", mode(2, 3)), "pass");
  EXPECT_EQ(twisted("mode(self=f32[5]{1,1,2,2,3})", mode(3, 4)), "values");
  EXPECT_EQ(twisted("mode(self=f32[5]{1,1,2,2,3})", mode(3, 3)), "values");
}

TEST(TiesOracle, LetsAGradientGoToAnyOfEqualElements) {
  auto sorted_from = [](const std::vector<std::int64_t>& order) -> Change {
    return [order](const at::Tensor& x) { return x.take(at::tensor(order)); };
  };
  std::string id = "msort(self=f32[3]{1,1,2}:grad)/grad";
  EXPECT_EQ(computed(id, sorted_from({1, 0, 2})), "pass");
  EXPECT_EQ(
      changed(id, [](const at::Tensor& x) { return x + (x - x.detach()); }),
      "gradient");
}

TEST(TiesOracle, LetsABoundBeRoundedToTheDtype) {
  std::string id =
      "threshold(self=bf16[2]{1.953125,3},threshold=1.9517877,value=7)";
  auto gives = [](const std::vector<float>& values) -> Change {
    return [values](const at::Tensor& x) { return at::tensor(values).to(x); };
  };
  EXPECT_EQ(changed(id, gives({7, 3})), "pass");
  EXPECT_EQ(changed(id, gives({7, 7})), "values");
  EXPECT_EQ(
      changed(
          "threshold(self=bf16[5]{1,1,1,1,260},threshold=259.5,value=7)",
          gives({7, 7, 7, 7, 7})),
      "pass");
}

TEST(CollisionsOracle, AllowsAnyOfTheWrites) {
  std::string id =
      "scatter.src(self=f32[2]{0},dim=0,index=i64[2]{0},src=f32[2]{5,7})";
  auto result = [](const std::vector<float>& values) -> Change {
    return [values](const at::Tensor&) { return at::tensor(values); };
  };
  EXPECT_EQ(changed(id, result({5, 0})), "pass");
  EXPECT_EQ(changed(id, result({12, 0})), "values");
  EXPECT_EQ(changed(id, result({7, 5})), "values");
}

TEST(CollisionsOracle, AllowsNoValueThatWasWrittenElsewhere) {
  auto first_is = [](double value) -> Change {
    return [=](const at::Tensor& x) {
      return x.flatten().index_fill(0, at::tensor({0L}), value).view_as(x);
    };
  };
  const char* unpool =
      "max_unpool2d(self=f32[1,1,3]{1,2,3},indices=i64[1,1,3]{0,0,1},output_"
      "size=[1,2])";
  for (
      const char* id :
      {"scatter.src(self=f32[2],dim=0,index=i64[3]{0,0,1},src=f32[4]{1,2,3,4})",
       "index_copy(self=f32[2],dim=0,index=i64[3]{0,0,1},source=f32[3]{1,2,3})",
       "put(self=f32[2],index=i64[3]{0,-2,1},source=f32[3]{1,2,3})",
       "index_put(self=f32[2],indices=[i64[3]{0,0,1}],values=f32[3]{1,2,3})",
       unpool}) {
    EXPECT_EQ(changed(id, first_is(1)), "pass") << id;
    EXPECT_EQ(changed(id, first_is(3)), "values") << id;
  }
}

TEST(FactorisationsOracle, HoldsAWideMatrixToTheCeiling) {
  EXPECT_EQ(changed("linalg_lu(A=f32[2,2049])", scaled(1.001)), "values");
}

TEST(FactorisationsOracle, AllowsSignsThatCancel) {
  for (std::string id :
       {"linalg_svd(A=f32[5,4],full_matrices=False)",
        "linalg_qr(A=f32[5,4])"}) {
    EXPECT_EQ(changed(id, scaled(-1)), "values") << id;
    EXPECT_EQ(
        twisted(
            id,
            [](Stack&, Stack& results) {
              results.front() = -results.front().toTensor();
              results.back() = -results.back().toTensor();
            }),
        "pass")
        << id;
  }
}

TEST(FactorisationsOracle, AllowsAnyOrthonormalFactorOfAnEmptyMatrix) {
  auto with_vh = [](double factor) {
    return twisted("linalg_svd(A=f32[0,3])", [=](Stack&, Stack& results) {
      results[2] = results[2].toTensor() * factor;
    });
  };
  EXPECT_EQ(with_vh(-1), "pass");
  EXPECT_EQ(with_vh(2), "values");
}

TEST(RandomOracle, JudgesGradientsToo) {
  std::string id = "dropout(input=f32[20]:grad,p=0.5,train=True)/grad/repeated";
  EXPECT_EQ(changed(id, scaled(1)), "pass");
  EXPECT_EQ(
      changed(
          id, [](const at::Tensor& x) { return x + (x - x.detach()) * 99; }),
      "distribution");
}

TEST(RandomOracle, AllowsRoundingWhereAGradientCancelsInEveryDraw) {
  auto with_stray_gradient = [](int keys, double size) {
    return twisted(
        fmt::format(
            "scaled_dot_product_attention(query=f32[1,3,8]:-1..1:grad,key=f32["
            "1,{0},8]:-1..1,value=f32[1,{0},8],dropout_p=0.3,is_causal=True)/"
            "grad/repeated",
            keys),
        [=](Stack& arguments, Stack& results) {
          auto query = arguments[0].toTensor();
          results[0] = results[0].toTensor() +
              (query - query.detach()) * at::rand_like(query) * size;
        });
  };
  // A query that sees only one key has no say in the result.
  for (int keys : {1, 3}) {
    EXPECT_NE(with_stray_gradient(keys, 1e-7), "distribution") << keys;
    EXPECT_THAT(
        with_stray_gradient(keys, 1),
        testing::AnyOf("gradient", "distribution"))
        << keys;
  }
}

TEST(RandomOracle, SeesAGradientThatIsRightOnlyInTheFirstDraw) {
  int calls = 0;
  auto wrong_later = [&](Stack& arguments, Stack& results) {
    auto query = arguments[0].toTensor();
    results[0] =
        results[0].toTensor() + (query - query.detach()) * std::min(calls++, 1);
  };
  EXPECT_EQ(
      twisted(
          "scaled_dot_product_attention(query=f32[1,3,8]:-1..1:grad,key=f32[1,"
          "1,8]:-1..1,value=f32[1,1,8],dropout_p=0.3)/grad/repeated",
          wrong_later),
      "gradient");
}

TEST(RandomOracle, JudgesSupportSeedingAndDistribution) {
  std::string id = "rand_like(self=f32[4000])";
  auto unseeded = at::detail::createCPUGenerator(7);
  EXPECT_EQ(changed(id, [](const at::Tensor& x) { return x.flip(0); }), "pass");
  EXPECT_EQ(changed(id, scaled(1.01)), "support");
  EXPECT_EQ(
      changed(id, [](const at::Tensor& x) { return x.pow(1.3); }),
      "distribution");
  EXPECT_EQ(
      changed(
          id, [](const at::Tensor& x) { return x.slice(0, 2000).repeat(2); }),
      "distribution");
  EXPECT_EQ(
      changed(
          id, [&](const at::Tensor& x) { return x.uniform_(0, 1, unseeded); }),
      "seeding");
  EXPECT_EQ(
      changed(
          id,
          [](const at::Tensor& x) {
            return x.uniform_(0, 1, at::detail::createCPUGenerator(7));
          }),
      "seeding");
}

TEST(RandomOracle, SeesADropoutThatDropsNothing) {
  EXPECT_EQ(
      computed("dropout(input=f32[99],p=0.5,train=True)", scaled(2)),
      "seeding");
}

} // namespace
} // namespace mpsgate::engine
