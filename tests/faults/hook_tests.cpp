#include <ATen/ATen.h>

#include <future>

#include "tests/faults/faulty_device.h"

namespace mpsgate::engine {
namespace {

using testing::HasSubstr;

const Effect kAddsOne =
    changes([](const at::Tensor& result) { return result + 1; });

const bool has_hook_faults = register_faults({
    {"test-mm", "", {{{"mm"}, always(), kAddsOne}}},
    {"test-linear", "", {{{"linear"}, always(), kAddsOne}}},
    {"test-silu", "", {{{"silu_backward"}, always(), gives(7)}}},
    {"test-flawed",
     "",
     {{{"mm"}, always(), [](Invocation& call) { call.input(5); }}}},
});

class Hook : public FaultyDevice {
 protected:
  // 2 without a fault.
  static float square(c10::Device device) {
    auto ones = at::ones({2, 2}, device);
    return ones.mm(ones)[0][0].item<float>();
  }
};

TEST_F(Hook, HitsTheDeviceAndNeverTheCpu) {
  enable("test-mm");
  EXPECT_EQ(square(at::kCPU), 2);
  EXPECT_EQ(mpsgate_faults_fired(), 0);
  EXPECT_EQ(square(device_), 3);
  EXPECT_EQ(mpsgate_faults_fired(), 1);
}

TEST_F(Hook, LeavesNothingInTheDispatcherWhenOff) {
  auto linear =
      c10::Dispatcher::singleton().findSchemaOrThrow("aten::linear", "");
  auto before = linear.dumpComputedTable();
  enable("test-linear");
  EXPECT_NE(linear.dumpComputedTable(), before);
  mpsgate_faults_disable();
  EXPECT_EQ(linear.dumpComputedTable(), before);
}

TEST_F(Hook, ANewListReplacesTheOld) {
  enable("test-mm");
  enable("test-linear");
  EXPECT_EQ(square(device_), 2);
}

TEST_F(Hook, SeesTheOpsThatACompositeCalls) {
  enable("test-mm");
  auto ones = at::ones({2, 2}, device_);
  EXPECT_EQ(ones.matmul(ones)[0][0].item<float>(), 3);
}

TEST_F(Hook, HitsACompositeOnceWithAndWithoutAutograd) {
  enable("test-linear");
  auto ones = at::ones({2, 2}, device_).requires_grad_();
  auto result = at::linear(ones, ones);
  EXPECT_EQ(result[0][0].item<float>(), 3);
  result.sum().backward();
  EXPECT_EQ(ones.grad()[0][0].item<float>(), 4);

  c10::InferenceMode inference;
  auto plain = at::ones({2, 2}, device_);
  EXPECT_EQ(at::linear(plain, plain)[0][0].item<float>(), 3);
}

// As linear has on a Mac.
TEST_F(Hook, HitsACompositeThatAlsoHasAKernel) {
  enable("test-silu");
  auto ones = at::ones({1}, device_);
  EXPECT_EQ(at::silu_backward(ones, ones).item<float>(), 7);
  EXPECT_EQ(mpsgate_faults_fired(), 1);
}

TEST_F(Hook, ReachesAutogradsThreadsAndOthers) {
  auto ones = at::ones({2, 2}, device_).requires_grad_();
  auto loss = ones.mm(ones.detach()).sum();
  enable("test-mm");
  loss.backward();
  EXPECT_EQ(ones.grad()[0][0].item<float>(), 3);
  EXPECT_EQ(std::async(std::launch::async, square, device_).get(), 3);
}

TEST_F(Hook, AFlawedEffectIsNoCatch) {
  enable("test-flawed");
  EXPECT_EQ(square(device_), 2);
  EXPECT_EQ(mpsgate_faults_fired(), 0);
}

TEST_F(Hook, AnInvalidCallStillRaises) {
  enable("test-mm");
  EXPECT_THROW(
      at::ones({2, 3}, device_).mm(at::ones({2, 3}, device_)), c10::Error);
}

TEST_F(Hook, RefusesBadNamesInOneLine) {
  EXPECT_THAT(
      mpsgate_faults_enable("test-mm,nothing", "mps"),
      HasSubstr("unknown fault 'nothing'"));
  EXPECT_THAT(
      mpsgate_faults_enable("test-mm", "cpu"), HasSubstr("the reference"));
  EXPECT_THAT(
      mpsgate_faults_enable("test-mm", "abacus"),
      testing::Not(HasSubstr("\n")));
  EXPECT_EQ(square(device_), 2);
}

} // namespace
} // namespace mpsgate::engine
