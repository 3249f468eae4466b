// Each SKIP of the oracles, on a call that earns it and on its nearest
// neighbour that does not. docs/skips.md lists them all.

#include "harness/engine/cases/cases.h"
#include "tests/engine/twisted.h"

namespace mpsgate::engine {
namespace {

using testing::HasSubstr;

Change all(double value) {
  return [value](const at::Tensor& x) { return at::full_like(x, value); };
}

struct Pair {
  const char* reason;
  const char* open; // its inputs leave the result open
  const char* closed; // the same wrong device must fail this one
  Change wrong;
};

TEST(Skips, ComeFromTheInputsAndNeverFromTheDevicesAnswer) {
  const std::vector<Pair> pairs{
      {"may overflow", "prod(self=f32[3]{1e30,1e-30,1e30})",
       "prod(self=f32[3]{1,2,3})", all(NAN)},
      {"may overflow", "cumprod(self=f32[3]{1e30,1e-30,1e30},dim=0)",
       "cumprod(self=f32[3]{1,nan,3},dim=0)",
       [](const at::Tensor& x) {
         auto wrong = x.nan_to_num();
         wrong[-1] = x[-1].isnan().item<bool>() ? 0 : INFINITY;
         return wrong;
       }},
      {"may overflow", "var.correction(self=f32[2]{1e19,3e19})",
       "var.correction(self=f32[2]{1,3})", all(INFINITY)},
      {"may overflow", "std.correction(self=f32[3]{-3e38,1,2}:neg)",
       "std.correction(self=f32[3]{-3,1,2}:neg)", all(INFINITY)},
      {"may overflow", "softmax.int(self=f32[2]{3e38,1},dim=0)",
       "softmax.int(self=f32[3]{-3e38,1,2},dim=0)", all(NAN)},
      {"0 over 0", "layer_norm(input=f32[4]{1},normalized_shape=[4],eps=0.0)",
       "layer_norm(input=f32[4]:distinct,normalized_shape=[4],eps=0.0)",
       [](const at::Tensor& x) {
         return at::where(x.isnan(), 0, at::full_like(x, NAN));
       }},
      {"0 over 0",
       "instance_norm(input=f32[1,1,4]{1},weight=f32[1]{1e-6},use_input_stats="
       "True,momentum=0.1,eps=0.0,cudnn_enabled=False)",
       "instance_norm(input=f32[1,1,4]:distinct,weight=f32[1]{1e-6},use_input_"
       "stats=True,momentum=0.1,eps=0.0,cudnn_enabled=False)",
       all(NAN)},
      {"non-finite input", "linalg_norm(self=f32[2,2]{1,inf},ord=2)",
       "linalg_norm(self=f32[2]{1,nan})", all(0)},
      {"non-finite input", "fft_rfft(self=f32[2]{1,nan})",
       "fft_fftshift(self=f32[2]{1,nan})", all(0)},
      {"no defined cast", "_to_copy(self=f32[1]{1e30},dtype=i32)",
       "_to_copy(self=f32[1]{1e3},dtype=i32)", all(7)},
      {"no defined cast", "logspace(start=0,end=30,steps=3,dtype=i32)",
       "logspace(start=0,end=3,steps=3,dtype=i32)", all(7)},
      {"complex arithmetic", "exp(self=c64[1]{inf})", "exp(self=c64[1]{1})",
       all(7)},
      {"no defined gradient", "sin(self=f32[2]{1,nan}:grad)/grad",
       "sin(self=f32[2]{1,2}:grad)/grad",
       [](const at::Tensor& x) { return x + (x - x.detach()); }},
      {"in one precision", "fmod.Scalar(self=f32[64]{3e38},other=0.1)",
       "fmod.Scalar(self=f32[64]{3},other=0.7)", all(0.09)},
      {"which pixel",
       "grid_sampler_2d(input=f32[1,1,1,2]{1,5},grid=f32[1,1,1,2]{0},"
       "interpolation_mode=1,padding_mode=0,align_corners=True)",
       "grid_sampler_2d(input=f32[1,1,2,2]{1,5},grid=f32[1,1,1,2]{0.3},"
       "interpolation_mode=1,padding_mode=0,align_corners=True)",
       all(9)},
      {"which pixel",
       "grid_sampler_2d(input=f32[1,1,2,2]{1,5},grid=f32[1,1,1,2]{1e8},"
       "interpolation_mode=0,padding_mode=2,align_corners=True)",
       "grid_sampler_2d(input=f32[1,1,2,2]{1,5},grid=f32[1,1,1,2]{10.3},"
       "interpolation_mode=0,padding_mode=2,align_corners=True)",
       all(1e6)},
      {"which pixel",
       "grid_sampler_2d(input=f32[1,1,3,3],grid=f32[1,4,4,2]{0}:grad,"
       "interpolation_mode=0,padding_mode=0,align_corners=True)/grad",
       "grid_sampler_2d(input=f32[1,1,3,3],grid=f32[1,4,4,2]{0.3}:grad,"
       "interpolation_mode=0,padding_mode=0,align_corners=True)/grad",
       [](const at::Tensor& x) { return x + (x - x.detach()) * 99; }},
      {"group of one",
       "group_norm(input=f32[2,2]:grad,num_groups=2,weight=f32[2],eps=1e-05)/"
       "grad",
       "group_norm(input=f32[2,4]:grad,num_groups=2,weight=f32[4],eps=1e-05)/"
       "grad",
       [](const at::Tensor& x) { return x + (x - x.detach()) * 1e9; }},
      {"group of one or two",
       "instance_norm(input=bf16[2,2,2]:grad,weight=None,bias=None,running_"
       "mean=None,running_var=None,use_input_stats=True,momentum=0.1,eps=0.5,"
       "cudnn_enabled=True)/grad",
       "instance_norm(input=bf16[2,2,3]:grad,weight=None,bias=None,running_"
       "mean=None,running_var=None,use_input_stats=True,momentum=0.1,eps=0.5,"
       "cudnn_enabled=True)/grad",
       [](const at::Tensor& x) { return x + (x - x.detach()) * 9; }},
      {"may overflow",
       "linalg_solve_triangular(self=f32[1,1]{1e-35},B=f32[1,1]{2},upper=True)",
       "linalg_solve_triangular(self=f32[1,1]{1e-5},B=f32[1,1]{2},upper=True)",
       all(NAN)},
      {"may overflow", "prod(self=f32[4]{1e18,1e-25,1e-25,1e18})",
       "prod(self=f32[4]{1e-15,1e-15,1e8,1e8})", all(0)},
      {"may overflow",
       "batch_norm(input=f32[3,1]{-3e38,1,2},weight=None,bias=None,running_"
       "mean="
       "None,running_var=None,training=True,momentum=0.1,eps=0.5,cudnn_enabled="
       "True)",
       "batch_norm(input=f32[3,1]{-3,1,2},weight=None,bias=None,running_mean="
       "None,running_var=None,training=True,momentum=0.1,eps=0.5,cudnn_enabled="
       "True)",
       all(NAN)},
      {"may stall",
       "nll_loss_nd(self=bf16[512,2,1]:1..2,target=i64[512,1]{0},reduction=2)",
       "nll_loss_nd(self=bf16[512,2]:1..2,target=i64[512]{0},reduction=2)",
       scaled(0.7)},
      {"may overflow", "prod(self=f32[2]{2e-38,0.25}:grad)/grad",
       "prod(self=f32[2]{2e-30,0.25}:grad)/grad",
       [](const at::Tensor& x) { return x.detach() + (x - x.detach()) * 0; }},
      {"may overflow",
       "linear(input=f16[1,2]{256},weight=f16[1,2]{129},bias=f16[1]{-4000})",
       "linear(input=f16[1,2]{256},weight=f16[1,2]{100},bias=f16[1]{-4000})",
       all(INFINITY)},
      {"may overflow",
       "index_reduce(self=f16[2]{1},dim=0,index=i64[1200]{0},source=f16[1200]{"
       "1e-4,1e-4,300,300},reduce=\"prod\")",
       "index_reduce(self=f16[2]{1},dim=0,index=i64[1200]{0},source=f16[1200]{"
       "1},reduce=\"prod\")",
       [](const at::Tensor& x) {
         return x.index_fill(0, at::tensor({0L}), INFINITY);
       }},
      {"places these windows",
       "fractional_max_pool2d(self=f16[1,4,4],kernel_size=[2,2],output_size=[2,"
       "2],random_samples=f16[1,1,2]:0..1)",
       "fractional_max_pool2d(self=f32[1,4,4],kernel_size=[2,2],output_size=[2,"
       "2],random_samples=f32[1,1,2]:0..1)",
       all(99)},
  };
  for (const auto& [reason, open, closed, wrong] : pairs) {
    EXPECT_THAT(changed(open, wrong), HasSubstr(reason)) << open;
    EXPECT_THAT(changed(closed, wrong), testing::AnyOf("values", "gradient"))
        << closed;
  }
}

TEST(Skips, NeedNoPartOfAnOpsName) {
  auto eight_ulps = scaled(1 + 0x1p-20);
  EXPECT_EQ(changed("fft_fftshift(self=f32[9])", eight_ulps), "values");
  EXPECT_EQ(changed("roll(self=f32[9],shifts=[4])", eight_ulps), "values");
}

TEST(Skips, OfARefusalNeedSomethingInTheCallToRefuse) {
  auto raising = [](const std::string& id, const char* message) {
    return verdict(
        id, [=](const Target&, Stack&) { TORCH_CHECK(false, message); });
  };
  EXPECT_THAT(
      raising(
          "add.Tensor(self=f32[3],other=f32[]:host)", "not the same device"),
      HasSubstr("no CPU operand"));
  EXPECT_EQ(
      raising("add.Tensor(self=f32[3],other=f32[])", "not the same device"),
      "error");
  EXPECT_EQ(
      raising("fill.Scalar(self=f16[],value=5)", "Half without overflow"),
      "error");
  const char* no_float64 = "the MPS framework doesn't support float64";
  EXPECT_THAT(raising("neg(self=f64[3])", no_float64), HasSubstr("lacks"));
  EXPECT_EQ(raising("neg(self=f32[3])", no_float64), "error");
  EXPECT_EQ(raising("neg(self=f32[3])", "unsupported alloca size"), "error");
  EXPECT_EQ(
      raising("dot(self=f32[3],tensor=f32[3]:host)", "Invalid device load"),
      "error");
  EXPECT_EQ(
      raising("dot(self=f32[3],tensor=f32[4])", "Invalid device load"),
      "GPU fault");
}

TEST(Skips, OfRandomCallsNeedInputsThatNoRuleCovers) {
  EXPECT_THAT(
      changed("dropout(input=f32[9]{1e30},p=0.5,train=True)", scaled(3)),
      HasSubstr("one draw"));
  EXPECT_EQ(
      changed("dropout(input=f32[9]{1},p=0.5,train=True)", all(3)), "support");
}

TEST(Hazards, AreOptInOnAnAppleGpuAndStayOnWhereHarmless) {
  const Context mac{.device = c10::kMPS};
  const Context simulator{.device = c10::kMPS, .runner = {.simulated = true}};
  for (const char* id :
       {"replication_pad1d(self=f32[65537,1,1]:grad,padding=[3,4])/grad",
        "pad(self=f32[1,1,65536]:grad,pad=[1,1],mode=\"reflect\")/grad",
        "index_reduce(self=f32[3]:nan,dim=0,index=i64[1]{0},source=f32[1],"
        "reduce=\"amax\")",
        "neg(self=f32[3])/threads"}) {
    auto hazard = hazard_of(parse_id(id));
    EXPECT_TRUE(skip_for(hazard, mac, {})) << id;
    EXPECT_FALSE(skip_for(hazard, mac, {hazard})) << id;
    EXPECT_FALSE(skip_for(hazard, simulator, {})) << id;
  }
  for (const char* id :
       {"replication_pad1d(self=f32[65537,1,1],padding=[3,4])",
        "replication_pad1d(self=f32[4097,1,1]:grad,padding=[3,4])/grad"}) {
    EXPECT_EQ(hazard_of(parse_id(id)), Hazard::kNone) << id;
  }
}

} // namespace
} // namespace mpsgate::engine
