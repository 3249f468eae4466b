#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/files.h"
#include "harness/core/result.h"
#include "reports/runs/manifest.h"

// A run's folder on disk; docs/reports.md describes its files. Everything here
// throws std::runtime_error with one line for the user, which means exit 2.
namespace mpsgate::reports {

inline constexpr std::string_view kManifestFile = "run.json";
inline constexpr std::string_view kCasesFile = "cases.jsonl";
inline constexpr std::string_view kShrunkFile = "shrunk.jsonl";

// "SUITE/(suite)" is the case that stands for a whole suite of the user's.
inline constexpr std::string_view kWholeSuite = "(suite)";

inline constexpr std::string_view kResultsFile = "results.json";
inline constexpr std::string_view kTablesFile = "gate.md";
inline constexpr std::string_view kJunitFile = "junit.xml";
inline constexpr std::string_view kPageFile = "report.html";
inline constexpr std::string_view kCommentFile = "comment.md";

// Streams results into a folder. Until finish(kComplete) has returned, the
// folder reads as an unfinished run, so neither a kill nor a full disk can
// leave a pass behind. Not thread-safe.
class RunWriter {
 public:
  enum class Start : std::uint8_t {
    kFresh, // replaces the run that the folder holds, and its reports
    kResume, // keeps its cases; refuses a complete or a different run
  };

  // Creates the folder and locks it, for as long as this lives.
  RunWriter(std::filesystem::path folder, Manifest run, Start = Start::kFresh);
  RunWriter(const RunWriter&) = delete;
  RunWriter& operator=(const RunWriter&) = delete;
  ~RunWriter();

  // Once per case id, with its final verdict. Buffered.
  void add(const CaseResult& result);
  // Gives a failure that was added earlier its shrunk_id, needs and script.
  void attach_shrunk(const CaseResult& failure);
  // add() flushes several times a second; call this before a long wait.
  void flush();
  // Saves manifest(), with any changes made to it, under the given state.
  void finish(RunState state);

  Manifest& manifest() {
    return run_;
  }
  const std::filesystem::path& folder() const {
    return folder_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::filesystem::path folder_;
  Manifest run_;
  std::unique_ptr<File> cases_;
  std::string buffer_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point flushed_ = Clock::now();
};

// Visits each whole line of a cases.jsonl or shrunk.jsonl, in order, and gives
// the bytes that they take. A last line that was cut off is left out, and a
// missing file has no lines.
std::uint64_t read_cases(
    const std::filesystem::path& file,
    const std::function<void(CaseResult&)>& visit);

// The cases that a folder already holds, at 8 bytes each. Workers may load it
// too, to leave those cases out of a resumed run.
class FinishedCases {
 public:
  FinishedCases() = default;
  explicit FinishedCases(const std::filesystem::path& folder);

  bool contains(std::string_view id) const;
  std::size_t size() const {
    return hashes_.size();
  }

 private:
  std::vector<std::uint64_t> hashes_; // sorted
};

} // namespace mpsgate::reports
