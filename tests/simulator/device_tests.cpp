#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/detail/MPSHooksInterface.h>

#include <thread>

#include "fixtures/counters.h"
#include "tests/simulator/errors.h"

namespace {

using at::Tensor;

Tensor matrix(c10::Device device = at::kMPS) {
  return at::arange(12, at::TensorOptions(device).dtype(at::kFloat))
      .view({3, 4});
}

TEST(Device, ComputesOnViewsAndKeepsTheirStorage) {
  const auto program = [](const Tensor& base) {
    base.t().slice(0, 1, 4, 2).mul_(-2);
    return at::complex(base, base).conj().sum(0).cpu();
  };
  EXPECT_TRUE(program(matrix()).equal(program(matrix(at::kCPU))));
}

TEST(Device, ResizesAnOutputAndItsAliases) {
  Tensor out = at::empty({0}, at::kMPS);
  const Tensor alias = out.alias();
  at::neg_out(out, matrix());
  EXPECT_TRUE(out.cpu().equal(-matrix(at::kCPU)));
  EXPECT_EQ(alias.storage().nbytes(), out.nbytes());
}

TEST(Device, SetSharesStorage) {
  const Tensor source = matrix();
  at::empty({0}, at::kMPS).set_(source.storage(), 1, {2}, {4}).fill_(-1);
  EXPECT_EQ(source[1][1].item<float>(), -1);
  EXPECT_THAT(
      [&] { source.set_(at::ones({}).storage()); }, Raises("different device"));
}

TEST(Device, SeesOverlapAsTheCpuDoes) {
  const Tensor flat = matrix().flatten();
  EXPECT_THAT(
      [&] { flat.slice(0, 1).add_(flat.slice(0, 0, -1)); },
      Raises("single memory location"));
}

TEST(Device, RefusesFloat64ButCopiesToAndFromIt) {
  EXPECT_THROW(matrix().to(at::kDouble), c10::TypeError);
  EXPECT_THROW(matrix().sum(at::kDouble), c10::TypeError);
  const Tensor wide = matrix().to(at::kCPU, at::kDouble);
  EXPECT_TRUE(wide.to(at::kMPS, at::kFloat).equal(matrix()));
}

TEST(Device, TakesOnlyScalarsAndIndicesFromTheCpu) {
  EXPECT_THAT([] { matrix() + at::ones({4}); }, Raises("same device"));
  EXPECT_THAT([] { at::ones({}).add_(matrix().sum()); }, Raises("same device"));
  EXPECT_TRUE((matrix() * at::full({}, 2, at::kDouble)).equal(matrix() * 2));
  EXPECT_TRUE(matrix().index({at::tensor({2L})})[0].equal(matrix()[2]));
}

TEST(Device, CountsItsMemoryAndDoesNotZeroIt) {
  const auto& hooks = at::detail::getMPSHooks();
  const std::size_t before = hooks.getCurrentAllocatedMemory();
  {
    const Tensor fresh = at::empty({1000}, at::kMPS);
    const Tensor negated = fresh.neg().resize_({2000});
    EXPECT_EQ(hooks.getCurrentAllocatedMemory(), before + 12000);
    EXPECT_TRUE(fresh.all().item<bool>());
  }
  EXPECT_EQ(hooks.getCurrentAllocatedMemory(), before);
}

TEST(Device, HasItsOwnGenerator) {
  at::manual_seed(5);
  const Tensor first = at::rand({8}, at::kMPS);
  at::manual_seed(5);
  at::rand({8});
  EXPECT_TRUE(at::rand({8}, at::kMPS).equal(first));
  EXPECT_THAT(
      [] { matrix().uniform_(0, 1, at::detail::createCPUGenerator()); },
      Raises("device type for generator"));
}

TEST(Device, PinsMemory) {
  EXPECT_FALSE(at::ones({4}).is_pinned());
  EXPECT_TRUE(at::ones({4}).pin_memory().is_pinned());
}

TEST(Device, ServesSeveralThreads) {
  std::vector<Tensor> sums(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(sums.size());
    for (Tensor& sum : sums) {
      threads.emplace_back([&sum] {
        sum = at::zeros({});
        for (int i = 0; i < 500; ++i) {
          sum += matrix().clone().sum().cpu();
        }
      });
    }
  }
  EXPECT_TRUE(at::stack(sums).eq(500 * 66).all().item<bool>());
}

TEST(Device, OpsShareAnEncoderAndBlitsDoNot) {
  const Tensor source = matrix();
  const auto encoders_of = [](const auto& action) {
    at::detail::getMPSHooks().deviceSynchronize();
    const std::int64_t before =
        mpsgate::fixtures::device_counts(at::kMPS)->encoders;
    action();
    return mpsgate::fixtures::device_counts(at::kMPS)->encoders - before;
  };
  EXPECT_EQ(encoders_of([&] { source.t().detach(); }), 0);
  EXPECT_EQ(encoders_of([&] { source.sin().cos(); }), 1);
  EXPECT_EQ(encoders_of([&] { source.sin().clone().cos(); }), 3);
  EXPECT_FALSE(mpsgate::fixtures::device_counts(at::kCPU));
}

} // namespace
