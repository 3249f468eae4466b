#include <gmock/gmock.h>

#include <numeric>
#include <thread>

#include "harness/runner/supervisor/backlog.h"
#include "harness/runner/supervisor/confirm.h"
#include "harness/runner/supervisor/printed.h"
#include "harness/runner/supervisor/progress.h"

namespace mpsgate::runner {
namespace {

using testing::Each;
using testing::ElementsAre;

TEST(Backlog, HandsOutEachCaseOnce) {
  const std::vector<std::uint32_t> sizes{3, 0, 50'000, 1, 700};
  constexpr int kJobs = 8;
  Backlog backlog(std::vector<Group>(sizes.size()), kJobs);
  std::vector<std::vector<int>> claims;
  claims.reserve(sizes.size());
  for (auto size : sizes) {
    claims.emplace_back(size, 0);
  }
  auto job = [&] {
    while (auto turn = backlog.next_turn(Host::kNative)) {
      if (turn->first) {
        std::vector<std::uint32_t> indices(sizes[turn->group]);
        std::iota(indices.begin(), indices.end(), 0);
        backlog.open(turn->group, indices, 0);
      }
      for (auto index : backlog.claim(turn->group)) {
        ++claims[turn->group][index];
      }
    }
  };
  std::vector<std::thread> jobs(kJobs);
  std::ranges::generate(jobs, [&] { return std::thread(job); });
  std::ranges::for_each(jobs, &std::thread::join);
  EXPECT_THAT(claims, Each(Each(1)));
  EXPECT_EQ(backlog.estimated_cases(), 50'704);
}

TEST(CaseLog, SlicesAcrossGroups) {
  Source first;
  Source second;
  CaseLog history;
  for (auto [source, index] :
       {std::pair(&first, 4), {&first, 5}, {&second, 0}, {&second, 2}}) {
    history.add(*source, index);
  }
  auto parts = history.slice(1, 3);
  ASSERT_EQ(parts.size(), 2U);
  EXPECT_THAT(parts[0], testing::FieldsAre(&first, ElementsAre(5)));
  EXPECT_THAT(parts[1], testing::FieldsAre(&second, ElementsAre(0)));
}

TEST(Printed, FindsAGpuFaultThatIsSplitBetweenReads) {
  Printed printed;
  printed.add("earlier\nInvalid dev");
  printed.add("ice store at offset 4\nlater\n");
  printed.add(std::string(1 << 20, 'x'));
  EXPECT_EQ(printed.gpu_fault(), "Invalid device store at offset 4");
}

TEST(Printed, KeepsWholeLastLines) {
  Printed printed;
  printed.add(std::string(1 << 20, 'x') + "\nfailed assertion\n\n");
  EXPECT_EQ(printed.after("heading"), "heading\nfailed assertion");
  EXPECT_EQ(printed.gpu_fault(), "");
}

TEST(Progress, GivesTheTimeLeftOnceItIsKnown) {
  EXPECT_EQ(
      progress_text({250, 2, 1000}, 30), "25% 250 cases, 2 failed, 1:30 left");
  EXPECT_EQ(progress_text({}, 30), " 0% 0 cases, 0 failed");
}

} // namespace
} // namespace mpsgate::runner
