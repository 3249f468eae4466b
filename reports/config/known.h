#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "harness/core/result.h"
#include "reports/config/patterns.h"

namespace mpsgate::reports {

// One [[known]] entry; docs/configuration.md describes the keys.
struct KnownFailure {
  std::string place; // "mpsgate-known.toml:12"
  int line = 0;
  bool shipped = false;
  std::string reason;
  std::string link;

  // Where.
  Wildcards device;
  Wildcards chip;
  Wildcards os;
  std::optional<bool> is_virtual;
  std::optional<bool> simulated;
  VersionRange torch;

  // Which cases.
  Wildcards suite;
  Wildcards op;
  Wildcards dtype;
  std::unordered_set<std::string> exact_cases;
  Wildcards case_patterns;
  std::vector<std::string> examples;

  // How they fail.
  Verdict verdict = Verdict::kFail;
  Wildcards cause; // the key "kind"
  Wildcards detail;
  std::optional<double> error_below;

  bool applies_to(const Runner& runner) const;
  bool covers(const CaseResult& result) const;
  bool excuses(const CaseResult& result) const;
  bool names_cases() const {
    return !examples.empty() || !exact_cases.empty();
  }
};

// Both throw std::runtime_error as "FILE:LINE: cause".
std::vector<KnownFailure> parse_known(
    std::string_view text,
    const std::string& file_name);
// The user's entries, if `file` exists, and then the shipped ones.
std::vector<KnownFailure> load_known(const std::filesystem::path& file);

// The one place where known failures change verdicts. The entries must outlive
// it.
class Expectations {
 public:
  Expectations(const std::vector<KnownFailure>& known, const Runner& runner);

  // Turns an excused failure into XFAIL, and a pass of a case that an entry
  // names into XPASS. Gives the entry that did so, if any.
  const KnownFailure* apply(CaseResult& result);

  // The entries that hold on this runner for the suite and op of `result`.
  const std::vector<const KnownFailure*>& candidates(const CaseResult& result);

 private:
  std::vector<const KnownFailure*> entries_;
  std::unordered_map<std::string, const KnownFailure*> by_named_case_;
  std::unordered_map<std::string, std::vector<const KnownFailure*>> by_op_;
  std::string key_;
};

} // namespace mpsgate::reports
