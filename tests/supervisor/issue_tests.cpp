#include <gmock/gmock.h>

#include "harness/core/issue.h"
#include "harness/core/setup.h"

namespace mpsgate::runner {
namespace {

const auto kIssues = nlohmann::json::parse(R"([
    {"name": "pytorch#163721", "also": ["pytorch#164093", "pytorch#307"]},
    {"name": "huggingface/kernels#307", "also": []}])");

std::string found(std::string_view typed) {
  return find_issue(kIssues, parse_thread(typed).value())["name"];
}

TEST(Issues, EverySpellingFindsTheEntry) {
  for (const auto* typed :
       {"163721", "#163721", " 163721\n", "pytorch#163721", "PyTorch#163721",
        "pytorch/pytorch#163721",
        "https://github.com/pytorch/pytorch/issues/163721",
        "https://github.com/pytorch/pytorch/issues/163721/",
        "github.com/pytorch/pytorch/issues/163721#issuecomment-3326",
        "https://www.github.com/pytorch/pytorch/pull/164093/files?w=1"}) {
    EXPECT_EQ(found(typed), "pytorch#163721") << typed;
  }
}

TEST(Issues, TheRepositoryTellsEqualNumbersApart) {
  EXPECT_EQ(found("307"), "huggingface/kernels#307");
  EXPECT_EQ(found("pytorch#307"), "pytorch#163721");
  EXPECT_THROW(found("huggingface/kernels#163721"), SetupError);
}

TEST(Issues, ACaseIdIsNoIssue) {
  for (const auto* typed :
       {"", "abs(self=f32[3])", "regressions/pytorch#163721/control",
        "regressions/pytorch#163721", "regressions/huggingface/kernels#307",
        "https://example.com/pytorch/pytorch/issues/163721"}) {
    EXPECT_EQ(parse_thread(typed), std::nullopt) << typed;
  }
  EXPECT_EQ(parse_thread(std::string(1 << 20, '1')), std::nullopt);
}

TEST(Issues, LinksLeadToGitHub) {
  EXPECT_EQ(
      link_of({.fields = kIssues[0]}),
      "https://github.com/pytorch/pytorch/issues/163721");
  EXPECT_EQ(
      link_of({.fields = kIssues[1]}),
      "https://github.com/huggingface/kernels/issues/307");
}

} // namespace
} // namespace mpsgate::runner
