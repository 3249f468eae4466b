#include "reports/runs/run_folder.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "harness/core/shard.h"

namespace mpsgate::reports {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

CaseResult passing(const std::string& id) {
  return {.suite = "ops", .id = id, .outcome = Outcome::pass()};
}

class RunFolder : public testing::Test {
 protected:
  void TearDown() override {
    fs::remove_all(folder_);
  }

  std::vector<CaseResult> cases() const {
    std::vector<CaseResult> all;
    read_cases(folder_ / kCasesFile, [&](const CaseResult& result) {
      all.push_back(result);
    });
    return all;
  }

  fs::path folder_ =
      fs::path(testing::TempDir()) / ("run é " + std::to_string(getpid()));
};

TEST_F(RunFolder, KeepsAnyText) {
  RunWriter writer(folder_, {});
  writer.add(
      {.suite = "s",
       .id = "a\"\\\n",
       .outcome = Outcome::fail("values", "bad \xff byte")});
  writer.finish(RunState::kComplete);
  ASSERT_EQ(cases().size(), 1);
  EXPECT_EQ(cases()[0].id, "a\"\\\n");
  EXPECT_EQ(cases()[0].outcome.detail, "bad \uFFFD byte");
}

TEST_F(RunFolder, ReadsLinesAcrossItsBuffer) {
  RunWriter writer(folder_, {});
  const std::string padding(100, 'x');
  for (int i = 0; i < 70'000; ++i) {
    writer.add(passing(padding + std::to_string(i)));
  }
  writer.finish(RunState::kComplete);
  int next = 0;
  read_cases(folder_ / kCasesFile, [&](const CaseResult& result) {
    ASSERT_EQ(result.id, padding + std::to_string(next++));
  });
  EXPECT_EQ(next, 70'000);
}

TEST_F(RunFolder, IsUnfinishedUntilToldOtherwise) {
  RunWriter(folder_, {}).finish(RunState::kComplete);
  std::ofstream(folder_ / kResultsFile) << "an earlier pass";
  RunWriter(folder_, {}).add(passing("a"));
  EXPECT_EQ(read_manifest(folder_).state, RunState::kRunning);
  EXPECT_FALSE(fs::exists(folder_ / kResultsFile));
}

TEST_F(RunFolder, TakesOneWriterAtATime) {
  RunWriter first(folder_, {});
  first.add(passing("a"));
  first.flush();
  EXPECT_THAT(
      [&] { RunWriter(folder_, {}); },
      ThrowsMessage<std::runtime_error>(HasSubstr("another run")));
  EXPECT_EQ(cases().size(), 1);
}

TEST_F(RunFolder, ResumesAfterALineThatWasCutOff) {
  RunWriter(folder_, {}).add(passing("a"));
  std::ofstream(folder_ / kCasesFile, std::ios::app) << R"({"verdict":"pa)";
  RunWriter writer(folder_, {}, RunWriter::Start::kResume);
  const FinishedCases finished(folder_);
  EXPECT_TRUE(finished.contains("a"));
  EXPECT_FALSE(finished.contains("b"));
  writer.add(passing("b"));
  writer.finish(RunState::kComplete);
  EXPECT_EQ(cases().size(), 2);
  EXPECT_EQ(read_manifest(folder_).cases, 2);
}

TEST_F(RunFolder, RefusesToResumeAnotherRun) {
  RunWriter(folder_, {}).add(passing("a"));
  EXPECT_THAT(
      [&] { RunWriter(folder_, {.seed = 7}, RunWriter::Start::kResume); },
      ThrowsMessage<std::runtime_error>(HasSubstr("seed 0, not 7")));
  EXPECT_EQ(cases().size(), 1);
}

TEST(Shards, UseThePublishedHash) {
  EXPECT_EQ(stable_hash(""), 0x2D06800538D394C2);
}

TEST(Shards, AreEven) {
  std::array<int, 4> sizes{};
  for (int i = 0; i < 40'000; ++i) {
    ++sizes.at(shard_of("add[" + std::to_string(i) + "]", 4) - 1);
  }
  EXPECT_THAT(
      sizes,
      testing::Each(testing::AllOf(testing::Gt(9'600), testing::Lt(10'400))));
}

} // namespace
} // namespace mpsgate::reports
