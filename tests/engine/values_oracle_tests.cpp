#include <numbers>

#include "tests/engine/twisted.h"

namespace mpsgate::engine {
namespace {

at::Tensor sum_in_order(const at::Tensor& x) {
  float total = 0;
  for (float term : std::span(x.data_ptr<float>(), x.numel())) {
    total += term;
  }
  return at::scalar_tensor(total);
}

TEST(ValuesOracle, AllowsAFewUlpsAndNotOnePartInAThousand) {
  for (std::string id :
       {"exp(self=f32[50])", "mm(self=f32[9,33],mat2=f32[33,7])",
        "softmax.int(self=f32[4,1025],dim=1)",
        "linalg_inv(A=f32[9,9]:definite)", "sum(self=f32[65537]:1..9)"}) {
    EXPECT_EQ(changed(id, scaled(1 + 5e-7)), "pass") << id;
    EXPECT_EQ(changed(id, scaled(1.001)), "values") << id;
  }
}

TEST(ValuesOracle, AllowsAnotherOrderAndNotADroppedTerm) {
  for (std::string values : {"", ":1..9", ":1000..1001", ":ties:0..1"}) {
    EXPECT_EQ(
        computed("sum(self=f32[65537]" + values + ")", sum_in_order), "pass")
        << values;
  }
  EXPECT_EQ(
      changed(
          "sum(self=f32[65537])", [](const at::Tensor& x) { return x - 1; }),
      "values");
  EXPECT_EQ(
      changed(
          "sum(self=f32[4097]:1..9)",
          [](const at::Tensor& x) { return x - 1; }),
      "values");
}

TEST(ValuesOracle, AllowsRoundingOverRepeatedTerms) {
  EXPECT_EQ(
      changed("mean.dim(self=f32[8,8]:expanded1,dim=[1])", scaled(1 + 2e-7)),
      "pass");
  std::string id =
      "binary_cross_entropy_with_logits(self=f32[4100]:zeros,target=f32[4100]:"
      "0..1)";
  EXPECT_EQ(changed(id, scaled(1 + 2e-5)), "pass");
  EXPECT_EQ(changed(id, scaled(1.001)), "values");
}

TEST(ValuesOracle, RefusesAVarianceThatCancels) {
  auto naive = [](const at::Tensor& x) {
    return x.square().mean() - x.mean().square();
  };
  EXPECT_EQ(
      computed("var.correction(self=f32[99],correction=0)", naive), "pass");
  EXPECT_EQ(
      computed("var.correction(self=f32[99]:1000..1001,correction=0)", naive),
      "values");
}

TEST(ValuesOracle, HoldsIntegersAndMovedDataToTheBit) {
  auto one_ulp = [](const at::Tensor& x) { return x.nextafter(x + 1); };
  EXPECT_EQ(changed("flip(self=f32[9],dims=[0])", one_ulp), "values");
  EXPECT_EQ(changed("amax(self=f32[9,4],dim=[0])", one_ulp), "values");
  EXPECT_EQ(
      changed("pow.Tensor_Scalar(self=f32[9],exponent=1)", one_ulp), "pass");
  EXPECT_EQ(
      changed(
          "abs(self=i64[9]:wide)",
          [](const at::Tensor& x) { return x.to(at::kFloat).to(at::kLong); }),
      "values");
}

TEST(ValuesOracle, GivesAnExactTieOneAnswer) {
  EXPECT_EQ(
      computed(
          "round(self=f32[2]{0.5,2.5})",
          [](const at::Tensor& x) { return (x + 0.5).floor(); }),
      "values");
}

TEST(ValuesOracle, AllowsAtomicSumsInHalfAndNotLostTerms) {
  std::string id =
      "scatter_add(self=f16[1],dim=0,index=i64[1025]{0},src=f16[1025]:1..9)";
  auto one_by_one = [](std::int64_t step) -> Twist {
    return [step](Stack& arguments, Stack& results) {
      auto total = arguments[0].toTensor().clone();
      for (std::int64_t i = 0; i < 1025; i += step) {
        total += arguments[3].toTensor()[i];
      }
      results[0] = total;
    };
  };
  EXPECT_EQ(twisted(id, one_by_one(1)), "pass");
  EXPECT_EQ(twisted(id, one_by_one(2)), "values");
  // 4,096 ones stall at 2048, so half of the sum may be missing.
  id = "scatter_add(self=f16[1]{0},dim=0,index=i64[4096]{0},src=f16[4096]{1})";
  EXPECT_EQ(changed(id, scaled(1 + 0x1p-10)), "pass");
  for (double factor : {0.5, 0.9}) {
    EXPECT_THAT(changed(id, scaled(factor)), testing::HasSubstr("may stall"));
  }
  EXPECT_EQ(changed(id, scaled(NAN)), "values");
  // Long, but with one term for each element.
  EXPECT_EQ(
      changed(
          "scatter_add(self=bf16[65537],dim=0,index=i64[65537]:distinct:0.."
          "65536,"
          "src=bf16[65537])",
          scaled(1.5)),
      "values");
}

// A result that is right, and whose gradient is `factor` times the right one.
Change with_gradient(double factor) {
  return
      [=](const at::Tensor& x) { return x + (x - x.detach()) * (factor - 1); };
}

TEST(ValuesOracle, CountsTheTermsOfEveryKindOfAtomicSum) {
  for (const char* id :
       {"cummin(self=f16[200]:sorted:grad,dim=0)/grad",
        "adaptive_avg_pool1d(self=f16[1,1,1]:grad,output_size=[200])/grad"}) {
    EXPECT_NE(changed(id, with_gradient(1.012)), "gradient") << id;
    EXPECT_EQ(changed(id, with_gradient(2)), "gradient") << id;
  }
  EXPECT_THAT(
      changed(
          "scatter.value_reduce(self=bf16[1]{0},dim=0,index=i64[512]{0},value="
          "0.125,reduce=\"add\")",
          [](const at::Tensor& x) { return at::full_like(x, 24); }),
      testing::HasSubstr("may stall"));
}

TEST(ValuesOracle, AllowsAGradientTheRoundingOfTheResultItStartsFrom) {
  auto a_few_ulps_off = [](const at::Tensor& x) {
    auto result = x.detach().tanh();
    auto saved = result * (1 - 0x1p-21);
    return result + (x - x.detach()) * (1 - saved * saved);
  };
  EXPECT_NE(
      computed("tanh(self=f32[4]:4..4.5:grad)/grad", a_few_ulps_off),
      "gradient");
  EXPECT_EQ(
      changed("tanh(self=f32[4]:0..1:grad)/grad", with_gradient(1.001)),
      "gradient");
}

TEST(ValuesOracle, AllowsAGroupsMeanToBeRounded) {
  auto with_rounded_mean = [](const at::Tensor& x) {
    auto wide = x.to(at::kFloat);
    return ((wide - wide.mean().to(at::kHalf)) / wide.std(false)).to(at::kHalf);
  };
  std::string start = "group_norm(input=f16[1,2]";
  EXPECT_NE(
      computed(
          start + "{8,8.0390625},num_groups=1,eps=0.0)", with_rounded_mean),
      "values");
  EXPECT_EQ(
      changed(start + "{1,3},num_groups=1,eps=0.0)", scaled(1.01)), "values");
}

// The right result, with its gradient multiplied by this.
Change gradient_scaled(double factor) {
  return [factor](const at::Tensor& x) {
    return x.detach() + (x - x.detach()) * factor;
  };
}

TEST(ValuesOracle, DoesNotFailAGradientThatARoundedMeanMoves) {
  auto off_by_a_tenth = [](int low, int high) {
    return changed(
        "group_norm(input=bf16[2,6,1]:" + std::to_string(low) + ".." +
            std::to_string(high) +
            ":grad,num_groups=2,weight=bf16[6]:100..108)/grad",
        gradient_scaled(1.1));
  };
  for (int low = 20; low < 120; ++low) {
    EXPECT_NE(off_by_a_tenth(low, low + 8), "gradient") << low;
  }
  EXPECT_EQ(off_by_a_tenth(-9, 9), "gradient");
}

TEST(ValuesOracle, LeavesOpenTheGradientOfANormOfOneElement) {
  auto with_noise = [](const std::string& eps) {
    return changed(
        "rms_norm(input=f32[9,1]:1..9:grad,normalized_shape=[1],eps=" + eps +
            ")/grad",
        gradient_scaled(30));
  };
  EXPECT_THAT(with_noise("1e-6"), testing::HasSubstr("rounding errors"));
  EXPECT_EQ(with_noise("0.5"), "gradient");
}

TEST(ValuesOracle, AllowsAnApproximationsErrorAndNotOnePartInAThousand) {
  std::string id = "_standard_gamma_grad(self=f32[9]:1..9,output=f32[9]:1..9)";
  EXPECT_EQ(changed(id, scaled(1.0001)), "pass");
  EXPECT_EQ(changed(id, scaled(1.001)), "values");
}

TEST(ValuesOracle, DoesNotFailARunningProductThatIsRoundedAtEachStep) {
  auto last_off = [](const at::Tensor& x) {
    auto products = x.clone();
    products[-1].mul_(1.025);
    return products;
  };
  for (int steps = 15; steps < 40; ++steps) {
    auto id = "cumprod(self=bf16[" + std::to_string(steps) + "]:1..3,dim=0)";
    EXPECT_NE(changed(id, last_off), "values") << id;
    EXPECT_NE(changed(id, scaled(1.03)), "pass") << id;
  }
  EXPECT_EQ(
      changed("cumprod(self=bf16[3]:1..3,dim=0)", scaled(1.03)), "values");
}

TEST(ValuesOracle, DoesNotFailOneRoundingInAFormulaThatCancels) {
  auto one_step_up = [](const at::Tensor& x) { return x + 0x1p-25; };
  for (int step = 0; step < 200; ++step) {
    auto id =
        "special_ndtr(self=f32[1]{" + std::to_string(-3.9 - step * 1e-3) + "})";
    EXPECT_NE(changed(id, one_step_up), "values") << id;
  }
  EXPECT_EQ(
      changed("special_ndtr(self=f32[9]:-3..-2)", scaled(1.001)), "values");
}

TEST(ValuesOracle, FailsAFormulaThatCancelsWhereTheCpusDoesNot) {
  auto without_log1p = [](const at::Tensor& x) {
    return ((x * 3).exp() + 1).log() / 3;
  };
  EXPECT_EQ(computed("softplus(self=f32[40],beta=3)", without_log1p), "values");
}

TEST(ValuesOracle, DoesNotPassZeroForATinyResult) {
  EXPECT_EQ(changed("prod(self=f32[30]:0.1..0.5)", scaled(0)), "values");
  EXPECT_NE(
      changed("dot(self=f32[9]:1..2,tensor=f32[9]{1e-12})", scaled(0)), "pass");
}

TEST(ValuesOracle, LetsARangeOfIntegersSlipOnlyAtAWholePoint) {
  auto gives = [](const std::vector<std::int64_t>& values) -> Change {
    return [values](const at::Tensor& x) { return at::tensor(values).to(x); };
  };
  std::string id = "linspace(start=0,end=5,steps=5,dtype=i32)";
  EXPECT_EQ(changed(id, gives({0, 1, 3, 3, 5})), "values");
  id = "linspace(start=0,end=6,steps=4,dtype=i32)";
  EXPECT_EQ(changed(id, gives({0, 1, 3, 6})), "pass");
  EXPECT_EQ(changed(id, gives({0, 3, 4, 6})), "values");
  id = "logspace(start=0,end=2,steps=3,dtype=i32)";
  EXPECT_EQ(changed(id, gives({1, 9, 99})), "pass");
  EXPECT_EQ(changed(id, gives({1, 11, 100})), "values");
}

TEST(ValuesOracle, AllowsHugeIntegersTheirRoundingToFloat) {
  auto off = [](const at::Tensor& x) { return x + 64; };
  EXPECT_NE(
      changed("sum(self=i32[3]{2000000000,-2000000000,64},dtype=f32)", off),
      "values");
  EXPECT_EQ(
      changed("sum(self=i32[3]{2000000,-2000000,64},dtype=f32)", off),
      "values");
}

TEST(ValuesOracle, LeavesOpenAHalfSumThatOverflowsInSomeOrder) {
  auto sum_of = [](const std::string& terms, const Change& change) {
    return changed(
        "scatter_add(self=f16[1]{0},dim=0,index=i64[3]{0},src=f16[3]" + terms +
            ")",
        change);
  };
  EXPECT_THAT(
      sum_of("{-40000,40000,-40000}", scaled(INFINITY)),
      testing::HasSubstr("may overflow"));
  EXPECT_EQ(sum_of("{-40000,40000,-40000}", scaled(0.5)), "values");
  EXPECT_EQ(sum_of("{-30000,40000,-30000}", scaled(INFINITY)), "values");
}

TEST(ValuesOracle, AllowsAComplexPowerThroughItsLogarithm) {
  std::string id = "pow.Tensor_Scalar(self=c64[99]:1e9..9e9,exponent=3)";
  EXPECT_EQ(
      computed(id, [](const at::Tensor& x) { return (x.log() * 3).exp(); }),
      "pass");
  EXPECT_EQ(changed(id, scaled(1.001)), "values");
}

TEST(ValuesOracle, AllowsJacobisErrorAndNotOnePartInAThousand) {
  std::string id = "linalg_eigvalsh(self=f32[128,128])";
  EXPECT_EQ(changed(id, scaled(1 + 4e-5)), "pass");
  EXPECT_EQ(changed(id, scaled(1.001)), "values");
}

TEST(ValuesOracle, AllowsWholeTurnsInAComplexLogarithm) {
  std::string id = "logcumsumexp(self=c64[9]:-1..1,dim=0)";
  auto turned = [](double angle) -> Change {
    return [angle](const at::Tensor& x) {
      return x + c10::complex<double>(0, angle);
    };
  };
  EXPECT_EQ(changed(id, turned(2 * std::numbers::pi)), "pass");
  EXPECT_EQ(changed(id, turned(std::numbers::pi)), "values");
}

TEST(ValuesOracle, StillSeesOnePartInAThousandWhereMoreIsAllowed) {
  for (std::string id :
       {"upsample_linear1d(self=f32[1,2,33],output_size=[50],align_corners="
        "False)",
        "scatter_add(self=f32[1],dim=0,index=i64[1025]{0},src=f32[1025]:1..9)",
        "scaled_dot_product_attention(query=f32[1,1,3,8]:-1..1,key=f32[1,1,5,8]"
        ":-1..1,value=f32[1,1,5,8])"}) {
    EXPECT_EQ(changed(id, scaled(1.001)), "values") << id;
  }
}

TEST(ValuesOracle, DoesNotTakeAPiecewiseOpForACopy) {
  EXPECT_EQ(
      changed(
          "softplus(self=f32[9]:-9..-3,beta=2,threshold=-2.5)",
          scaled(1 + 2e-7)),
      "pass");
}

TEST(ValuesOracle, AllowsInfinityAtAPoleAlone) {
  auto infinite = [](const at::Tensor& x) {
    return at::full_like(x, INFINITY);
  };
  EXPECT_EQ(
      changed("polygamma(n=1,self=i32[2]{-3,-1000003})", infinite), "pass");
  EXPECT_EQ(changed("polygamma(n=1,self=f32[1]{1e-6})", infinite), "values");
}

TEST(ValuesOracle, AllowsTheNextStepOfAStaircaseInHalf) {
  // The quotient is 61.95, which bfloat16 rounds to 62.
  std::string id =
      "div.Tensor_mode(self=bf16[1]{184},other=bf16[1]{2.96875},rounding_mode="
      "\"trunc\")";
  auto gives = [](double value) -> Change {
    return [value](const at::Tensor& x) { return at::full_like(x, value); };
  };
  EXPECT_EQ(changed(id, gives(61)), "pass");
  EXPECT_EQ(changed(id, gives(62)), "pass");
  EXPECT_EQ(changed(id, gives(70)), "values");
}

TEST(ValuesOracle, ReachesTheNextStepInEachOfManyQuotients) {
  for (int steps = 16; steps < 24; ++steps) {
    const double divisor = steps * 0x1p-7;
    auto id = "div.Tensor_mode(self=bf16[65537],other=bf16[1]{" +
        std::to_string(divisor) + "},rounding_mode=\"trunc\")";
    auto rounds_first = [=](const at::Tensor& x) {
      return (x.to(at::kFloat) / divisor).to(at::kBFloat16).trunc();
    };
    EXPECT_EQ(computed(id, rounds_first), "pass") << id;
  }
}

TEST(SpecialValuesOracle, JudgesNanAndTheSignOfZero) {
  EXPECT_EQ(
      changed(
          "exp(self=f32[9]:nan)",
          [](const at::Tensor& x) { return x.nan_to_num(); }),
      "values");
  EXPECT_EQ(
      changed(
          "tanh(self=f32[2]{1,50})",
          [](const at::Tensor& x) { return x / (x < 1); }),
      "values");
  auto plus_zero = [](const at::Tensor& x) { return x + 0; };
  EXPECT_EQ(changed("expm1(self=f32[1]{-0.0})", plus_zero), "values");
  EXPECT_EQ(changed("relu(self=f32[1]{-0.0})", plus_zero), "pass");
}

TEST(SpecialValuesOracle, KeepsTheSignsOfZerosUnderALazyNegation) {
  auto flips_each_sign_bit = [](const Target& real, Stack& stack) {
    auto stored = stack[0].toTensor()._neg_view();
    stack[0] = at::view_as_complex(at::view_as_real(stored).neg());
    real.reference(stack);
  };
  for (const char* id :
       {"angle(self=c64[64]{0}:neg)", "angle(self=c64[64]:halves:-1..1:neg)"}) {
    EXPECT_EQ(verdict(id, flips_each_sign_bit), "pass") << id;
  }
}

TEST(SpecialValuesOracle, AllowsFlushedSubnormalsOnly) {
  std::string power = "pow.Scalar(self=1e7,exponent=f32[9]";
  EXPECT_EQ(changed(power + "{-5.45}:grad)/grad", with_gradient(0)), "pass");
  EXPECT_EQ(changed(power + "{-4}:grad)/grad", with_gradient(0)), "gradient");
  auto zero = [](const at::Tensor& x) { return at::zeros_like(x); };
  EXPECT_EQ(changed("gt.Scalar(self=f32[1]{1e-45},other=0)", zero), "pass");
  EXPECT_EQ(changed("exp(self=f32[1]{-100})", zero), "pass");
  EXPECT_EQ(changed("exp(self=f32[1]{-80})", zero), "values");
}

TEST(GradientOracle, SeesAWrongBackwardBehindARightForward) {
  std::string id = "sin(self=f32[9]:grad)/grad";
  EXPECT_EQ(
      changed(
          id, [](const at::Tensor& x) { return x + (x - x.detach()) * 0.001; }),
      "gradient");
  EXPECT_EQ(changed(id, [](const at::Tensor& x) { return x * 3 / 3; }), "pass");
}

TEST(GradientOracle, ScalesTheRoundingOfAttentionsResultWithItsDropout) {
  auto off_by = [](double size) {
    return twisted(
        "scaled_dot_product_attention(query=bf16[64,1,1]{8}:grad,key=bf16[64,1,"
        "1]{8},value=bf16[64,1,1]{8},dropout_p=0.9)/grad/repeated",
        [=](Stack& arguments, Stack& results) {
          auto query = arguments[0].toTensor();
          results[0] = results[0].toTensor() + (query - query.detach()) * size;
        });
  };
  EXPECT_NE(off_by(2), "gradient");
  EXPECT_EQ(off_by(100), "gradient");
}

TEST(GradientOracle, HasABudgetForAttentionWithEmptyHeads) {
  std::string id =
      "scaled_dot_product_attention(query=f32[3,0],key=f32[6,0],value=f32[6,8]:"
      "grad)/grad";
  auto off_by = [](double share) -> Change {
    return
        [share](const at::Tensor& x) { return x + (x - x.detach()) * share; };
  };
  EXPECT_EQ(changed(id, off_by(2e-6)), "pass");
  EXPECT_EQ(changed(id, off_by(0.001)), "gradient");
}

TEST(GradientOracle, FailsNeitherOfTheCpusAttentionKernelsInHalf) {
  // Dense operands take the fused kernel, and these the plain one.
  auto dense = [](const Target& real, Stack& stack) {
    for (int i = 0; i < 3; ++i) {
      stack[i] = stack[i].toTensor().contiguous();
    }
    real.reference(stack);
  };
  EXPECT_THAT(
      verdict(
          "scaled_dot_product_attention(query=f16[2,1025,2,2]:1..9:grad,key=f16"
          "[2,1025,2,2]:1..9:expanded3:grad,value=f16[2,1025,2,2]:1..9:grad,is_"
          "causal=True,scale=0.3)/grad",
          dense),
      testing::HasSubstr("too ill conditioned"));
}

} // namespace
} // namespace mpsgate::engine
