#include <gtest/gtest.h>

#include "reports/config/known.h"

namespace mpsgate::reports {
namespace {

TEST(Wildcard, OnlyTheStarIsSpecial) {
  EXPECT_TRUE(Wildcard("add(*[5]*)").matches("add(f32[5]:transposed)"));
  EXPECT_FALSE(Wildcard("add([5])").matches("add(5)"));
  EXPECT_FALSE(Wildcard("add").matches("addmm"));
  EXPECT_FALSE(Wildcard("ab*ba").matches("aba"));
}

TEST(Wildcard, AnEscapedTextMatchesOnlyItself) {
  for (const std::string text : {"a*b", "a\\*b", "a\\", "**"}) {
    EXPECT_EQ(Wildcard(Wildcard::escape(text)).literal(), text);
  }
}

TEST(VersionRange, ComparesNumbers) {
  const VersionRange range(">=2.9, <2.13");
  EXPECT_TRUE(range.contains("2.9.0"));
  EXPECT_TRUE(range.contains("2.12.1+cpu"));
  EXPECT_FALSE(range.contains("2.8.9"));
  EXPECT_FALSE(range.contains("2.13.0a0+git1234"));
  EXPECT_FALSE(range.contains(""));
  EXPECT_TRUE(VersionRange("2.13.*").contains("2.13.1"));
  EXPECT_FALSE(VersionRange("2.13.0").contains("2.13.1"));
  EXPECT_TRUE(VersionRange("<=2.13").contains("2.13.1"));
  EXPECT_FALSE(VersionRange("!=2.13").contains("2.13.1"));
}

TEST(VersionRange, RefusesWhatIsNoRange) {
  for (const auto* text : {"", ">=", "=>2.1", "2.1,", "~=2.1", "2.x", "2.-1"}) {
    EXPECT_THROW(VersionRange{text}, std::invalid_argument) << text;
  }
}

TEST(ShippedKnownFailures, SayWhyAndWhere) {
  const Runner mac{
      .device = "mps",
      .chip = "Apple M9",
      .os = "macOS 99.0",
      .torch = "9.0.0"};
  for (const auto& entry : load_known({})) {
    EXPECT_FALSE(entry.reason.empty()) << entry.place;
    EXPECT_FALSE(entry.applies_to(mac)) << entry.place;
  }
}

TEST(ShippedKnownFailures, ExcuseNoErrorOfAnySizeInAWholeOp) {
  for (const auto& entry : load_known({})) {
    if (any_matches(entry.cause, "values") ||
        any_matches(entry.cause, "gradient")) {
      EXPECT_TRUE(
          entry.error_below || !entry.detail.empty() ||
          !entry.case_patterns.empty() || !entry.exact_cases.empty())
          << entry.place;
    }
  }
}

} // namespace
} // namespace mpsgate::reports
