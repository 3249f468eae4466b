// What the Metal suites decide before they touch a device.

#include <gmock/gmock.h>

#include "harness/engine/device/device.h"
#include "harness/engine/suite.h"

namespace mpsgate::engine {
namespace {

Outcome run_on(const std::string& os, const std::string& id) {
  Context context;
  context.device = c10::kMPS;
  context.runner.os = os;
  auto simd = std::ranges::find(all_suites(), "simd", &Suite::name);
  return run_guarded(simd->rebuild(id).value().run, context);
}

TEST(SimdSuite, SkipsShuffleAndFillByNameOnMacOs13Alone) {
  for (const char* id :
       {"simd/shuffle-and-fill-down", "simd/reduction/sum/int64/22"}) {
    auto names_it = testing::HasSubstr("simd_shuffle_and_fill_down");
    Outcome old = run_on("macOS 13.2", id);
    EXPECT_EQ(old.verdict, Verdict::kSkip);
    EXPECT_THAT(old.cause, names_it);
    EXPECT_THAT(run_on("macOS 14.0", id).cause, testing::Not(names_it));
  }
}

} // namespace
} // namespace mpsgate::engine
