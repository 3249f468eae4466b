#include "harness/engine/check/lacks.h"
#include "tests/engine/twisted.h"

namespace mpsgate::engine {
namespace {

TEST(ErrorsOracle, TellsALackFromAFault) {
  auto raising = [](const char* message) {
    return [message](const Target&, Stack&) { TORCH_CHECK(false, message); };
  };
  auto accepting = [](const Target&, Stack& stack) { stack.resize(1); };
  EXPECT_EQ(verdict("neg(self=f32[3])", raising("buffer too small")), "error");
  EXPECT_EQ(
      verdict("neg(self=f32[3])", raising("neg not implemented for 'Float'")),
      "the device lacks this dtype");
  EXPECT_EQ(
      verdict("dot(self=f32[3],tensor=f32[4])", raising("sizes differ")),
      "pass");
  EXPECT_EQ(
      verdict("dot(self=f32[3],tensor=f32[4])", accepting), "missing error");
  EXPECT_EQ(
      verdict(
          "embedding_bag(weight=f32[3,2],indices=i64[4]:0..2,offsets=i64[1]{1}"
          ")",
          accepting),
      "missing error");
  EXPECT_THAT(
      verdict("erfinv(self=c64[3])", accepting),
      testing::HasSubstr("no reference"));
}

// A device that raises `message` for the first operands that `refuses` picks.
auto refusing_some(const char* message, bool (*refuses)(const at::Tensor&)) {
  return [=](const Target& real, Stack& stack) {
    TORCH_CHECK(!refuses(stack[0].toTensor()), message);
    real.reference(stack);
  };
}

bool is_half(const at::Tensor& x) {
  return x.scalar_type() == at::kHalf;
}

TEST(ErrorsOracle, TakesForALackOnlyWhatThePlainestCallMeetsToo) {
  EXPECT_EQ(
      verdict("neg(self=f16[3]:stepped0)", refusing_some("no", is_half)),
      "the device lacks this dtype");
  auto long_half = [](const at::Tensor& x) {
    return is_half(x) && x.numel() > 5000;
  };
  EXPECT_EQ(
      verdict("neg(self=f16[5001])", refusing_some("no", long_half)), "error");
  auto strided = [](const at::Tensor& x) { return !x.is_contiguous(); };
  EXPECT_EQ(
      verdict(
          "neg(self=f16[3]:stepped0)",
          refusing_some("unsupported type", strided)),
      "error");
}

// The words are those of torch 2.13's macOS wheel, and of TorchCTS's run on an
// M3 Max.
TEST(ErrorsOracle, JudgesMpsRefusalsByBehaviourWhateverTheirWords) {
  auto when_long = [](const at::Tensor& x) { return x.numel() > 512; };
  auto when_strided = [](const at::Tensor& x) { return !x.is_contiguous(); };
  for (const char* message :
       {"Convolution is supported only for Floating types",
        "Only float is supported!", "Only float and half dtypes are supported",
        "MPS currently supports float32 only",
        "it does not have support for that dtype", "Undefined type",
        "random_mps handles only integral types",
        "Failed to create function state object for: mul_dense_ushort_ushort",
        "Output channels > 65536 not supported at the MPS device.",
        "Non-divisible input sizes are not implemented on MPS device yet"}) {
    EXPECT_THAT(
        verdict("neg(self=f16[600]:stepped0)", refusing_some(message, is_half)),
        testing::HasSubstr("the device lacks"))
        << message;
    EXPECT_EQ(
        verdict("neg(self=f16[600])", refusing_some(message, when_long)),
        "error")
        << message;
    EXPECT_EQ(
        verdict(
            "neg(self=f16[9]:stepped0)", refusing_some(message, when_strided)),
        "error")
        << message;
  }
}

TEST(ErrorsOracle, TakesAKernelThatOnlyDenseOperandsMissForABug) {
  auto dense_half = [](const at::Tensor& x) {
    return is_half(x) && x.is_contiguous();
  };
  EXPECT_EQ(
      verdict(
          "neg(self=f16[9])",
          refusing_some("Failed to create function state object", dense_half)),
      "error");
}

TEST(ErrorsOracle, TakesARefusedFlagOrModeForAMissingForm) {
  auto refusing = [](const char* message, int place, const c10::IValue& value) {
    return [=](const Target& real, Stack& stack) {
      TORCH_CHECK(stack[place] != value, message);
      real.reference(stack);
    };
  };
  EXPECT_EQ(
      verdict(
          "floor_divide.Scalar(self=f32[3],other=0)",
          refusing("no", 1, c10::IValue(0))),
      "error");
  EXPECT_EQ(
      verdict(
          "sort(self=f32[3],dim=0,descending=True)",
          refusing("MPS doesn't allow descending == True", 2, true)),
      "the device lacks this form of the op");
  EXPECT_EQ(
      verdict(
          "grid_sampler_3d(input=f32[1,1,2,2,2],grid=f32[1,1,1,1,3],"
          "interpolation_mode=1,padding_mode=0,align_corners=True)",
          refusing("Unsupported Nearest interpolation", 2, 1)),
      "the device lacks this form of the op");
}

TEST(ErrorsOracle, AsksWithSeedsThatHaveTheCallsOperands) {
  auto refusing = [](auto refuses) {
    return [=](const Target& real, Stack& stack) {
      TORCH_CHECK(!refuses(stack), "not implemented for this type");
      real.reference(stack);
    };
  };
  auto long_with_dims = [](const Stack& stack) {
    return stack[0].toTensor().scalar_type() == at::kLong &&
        stack[0].toTensor().dim() > 0 && stack[1].toTensor().dim() > 0;
  };
  EXPECT_EQ(
      verdict("inner(self=i64[5],other=i64[5])", refusing(long_with_dims)),
      "the device lacks this dtype");
  auto half_bias = [](const Stack& stack) {
    return stack[2].isTensor() && is_half(stack[2].toTensor());
  };
  const char* with_bias =
      "conv_transpose1d(input=f16[1,2,4],weight=f16[2,2,3],bias=f16[2])";
  EXPECT_EQ(
      verdict(with_bias, refusing(half_bias)), "the device lacks this dtype");
  auto this_length = [](const Stack& stack) {
    return stack[0].toTensor().sizes() == c10::IntArrayRef{1, 2, 4};
  };
  EXPECT_EQ(verdict(with_bias, refusing(this_length)), "error");
  auto has_dims = [](const at::Tensor& x) { return x.dim() > 0; };
  EXPECT_EQ(
      verdict(
          "cummax(self=f32[2,2,5,5,5],dim=0)",
          refusing_some(
              "The operator 'aten::_cummax_helper' is not currently "
              "implemented",
              has_dims)),
      "the device lacks this op");
  EXPECT_EQ(
      verdict(
          "unfold_backward(grad_in=f16[2,2],input_sizes=[4],dim=0,size=2,step="
          "2)",
          refusing_some(
              "no",
              [](const at::Tensor& x) { return is_half(x) && x.numel() > 1; })),
      "the device lacks this dtype");
  EXPECT_EQ(
      verdict(
          "grid_sampler(input=f32[2,3,5,5,5],grid=f32[2,1,1,1,3],interpolation_"
          "mode=0,padding_mode=0,align_corners=True)",
          refusing_some(
              "The operator 'aten::grid_sampler_3d' is not currently "
              "implemented",
              [](const at::Tensor& x) { return x.dim() == 5; })),
      "the device lacks this op");
}

TEST(ErrorsOracle, SendsATargetThatALossIgnores) {
  auto with_target = [](const std::string& target) {
    return check(
               parse_id(
                   "cross_entropy_loss(self=f32[2,3],target=i64[2]{0," +
                   target + "})"),
               {.send_invalid_calls = false})
        .verdict;
  };
  EXPECT_EQ(with_target("-100"), Verdict::kPass);
  EXPECT_EQ(with_target("-1"), Verdict::kSkip);
}

TEST(ErrorsOracle, TakesNoMalfunctionForALack) {
  for (const char* message :
       {"Failed to created pipeline state object: unsupported alloca",
        "INTERNAL ASSERT FAILED", "Invalid device load of 2 bytes"}) {
    EXPECT_EQ(
        verdict("neg(self=f16[3])", refusing_some(message, is_half)), "error");
  }
}

TEST(ErrorsOracle, LetsAttentionRefuseAMaskBesideTheCausalFlag) {
  auto refusing = [](const Target&, Stack&) { TORCH_CHECK(false, "no"); };
  std::string call =
      "scaled_dot_product_attention(query=f32[1,1,4,8],key=f32[1,1,4,8],value="
      "f32[1,1,4,8],attn_mask=bool[4,4]{True}";
  EXPECT_EQ(verdict(call + ",is_causal=True)", refusing), "pass");
  EXPECT_EQ(verdict(call + ")", refusing), "error");
}

TEST(ErrorsOracle, LetsADeviceRefuseAWholeCpuTensorButNotACopyOfOne) {
  auto refusing = [](const Target&, Stack&) { TORCH_CHECK(false, "no"); };
  EXPECT_EQ(verdict("dot(self=f32[3],tensor=f32[3]:host)", refusing), "pass");
  EXPECT_EQ(verdict("copy_(self=f32[3],src=f32[3]:host)", refusing), "error");
}

TEST(ErrorsOracle, LetsOnlyAFillRefuseANumberThatHalfCannotHold) {
  auto refusing = [](const Target&, Stack&) {
    TORCH_CHECK(false, "cannot be converted to c10::Half without overflow");
  };
  EXPECT_EQ(
      verdict("fill.Scalar(self=f16[],value=100000)", refusing),
      "a number does not fit the dtype");
  EXPECT_EQ(verdict("div.Scalar(self=f16[3],other=100000)", refusing), "error");
  EXPECT_EQ(
      verdict(
          "linspace.Tensor_Tensor(start=i64[]{100000},end=i64[]{1},steps=1,"
          "dtype=f16)",
          refusing),
      "a number does not fit the dtype");
  // Its derivative divides the number by a tensor, which takes a fill.
  EXPECT_EQ(
      verdict(
          "addcdiv(self=f16[]:grad,tensor1=f16[]:grad,tensor2=f16[]{9}:grad,"
          "value=100000)/grad",
          refusing),
      "a number does not fit the dtype");
  EXPECT_EQ(
      verdict("mul.Scalar(self=f16[3]:grad,other=100000)/grad", refusing),
      "error");
}

TEST(ErrorsOracle, DoesNotTakeAMissingKernelForARefusal) {
  auto missing = [](const Target&, Stack&) {
    TORCH_CHECK_NOT_IMPLEMENTED(false, "Could not run 'aten::erfinv'");
  };
  EXPECT_EQ(
      verdict("erfinv(self=c64[3])", missing), "the device lacks this op");
  auto only_strided = [](const Target& real, Stack& stack) {
    TORCH_CHECK_NOT_IMPLEMENTED(
        stack[0].toTensor().is_contiguous(), "Could not run 'aten::neg'");
    real.reference(stack);
  };
  EXPECT_EQ(verdict("neg(self=f32[3]:stepped0)", only_strided), "error");
}

TEST(ErrorsOracle, KeepsUncheckedIndicesFromADeviceThatTakesOnlyValidCalls) {
  Call call = parse_id(
      "index_add(self=f32[5,0],dim=1,index=i64[1]{0},source=f32[5,1])");
  EXPECT_EQ(check(call, {.send_invalid_calls = false}).verdict, Verdict::kSkip);
  EXPECT_EQ(check(call, {}).verdict, Verdict::kPass);
}

TEST(ErrorsOracle, KeepsIndicesThatOnlyTheCpuWrapsOrWidensFromIt) {
  Context context;
  context.send_invalid_calls = false;
  auto verdict_of = [&](const char* id) {
    return check(parse_id(id), context).verdict;
  };
  for (const char* id :
       {"embedding_renorm_(self=f32[5,5],indices=i64[2]:-2..-1,max_norm=1.0,"
        "norm_type=2.0)",
        "take(self=f32[5],index=i64[2]{1,-1})",
        "gather(self=f32[5],dim=0,index=i32[2]{1})"}) {
    EXPECT_EQ(verdict_of(id), Verdict::kSkip) << id;
  }
  EXPECT_EQ(verdict_of("take(self=f32[5],index=i64[2]{1,4})"), Verdict::kPass);
}

TEST(ErrorsOracle, KeepsMisalignedAttentionFromCudaAlone) {
  auto is_sent = [](const std::string& layout, c10::Device device) {
    return !withheld(
        parse_id(
            "scaled_dot_product_attention(query=f16[1,2,8]" + layout +
            ",key=f16[1,2,8],value=f16[1,2,8])"),
        {.device = device, .send_invalid_calls = false});
  };
  EXPECT_TRUE(is_sent(":transposed0", c10::kCUDA));
  EXPECT_FALSE(is_sent(":offset3", c10::kCUDA));
  EXPECT_TRUE(is_sent(":offset3", c10::kMPS));
}

TEST(ErrorsOracle, KeepsThemFromItInAnEarlierCallToo) {
  for (std::string earlier :
       {"index_add(self=f32[5,0],dim=1,index=i64[1]{0},source=f32[5,1])",
        "dot(self=f32[3],tensor=f32[3]:host)"}) {
    Call call = parse_id(earlier + ";neg(self=f32[3])");
    EXPECT_EQ(
        check(call, {.send_invalid_calls = false}).verdict, Verdict::kSkip);
    EXPECT_EQ(check(call, {}).verdict, Verdict::kPass);
  }
}

} // namespace
} // namespace mpsgate::engine
