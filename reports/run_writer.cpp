#include <fcntl.h>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "reports/run_folder.h"

namespace mpsgate::reports {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBufferBytes = std::size_t{256} * 1024;
constexpr std::size_t kMaxDetailBytes = std::size_t{16} * 1024;
constexpr auto kFlushEvery = std::chrono::milliseconds(200);

// An error starts with what failed and stderr ends with it, so keep both ends.
std::string shortened(const std::string& detail) {
  if (detail.size() <= kMaxDetailBytes) {
    return detail;
  }
  constexpr auto kHalf = kMaxDetailBytes / 2;
  return detail.substr(0, kHalf) + "\n[...]\n" +
      detail.substr(detail.size() - kHalf);
}

void append_line(std::string& out, const CaseResult& result) {
  const auto field = [&](std::string_view key, const std::string& value) {
    if (!value.empty()) {
      out.append(",\"").append(key).append("\":").append(dump_json(value));
    }
  };
  out.append(R"({"verdict":")").append(row_of(result.outcome.verdict).key);
  out += '"';
  field("suite", result.suite);
  field("id", result.id);
  field("op", result.op);
  field("dtype", result.dtype);
  field("cause", result.outcome.cause);
  field("detail", shortened(result.outcome.detail));
  field("wrong_map", result.outcome.wrong_map);
  if (std::isfinite(result.outcome.error)) {
    out += fmt::format(R"(,"error":{:.3g})", result.outcome.error);
  }
  field("shrunk_id", result.shrunk_id);
  field("needs", result.needs);
  field("script", result.script);
  out += "}\n";
}

void require_same_run(
    const fs::path& folder,
    const Manifest& run,
    const Manifest& earlier) {
  auto difference = mismatch(earlier, run);
  if (difference.empty() && earlier.shard.index != run.shard.index) {
    difference =
        fmt::format("shard {}, not {}", earlier.shard.index, run.shard.index);
  }
  if (difference.empty() && earlier.runner.name != run.runner.name) {
    difference =
        fmt::format("runner {}, not {}", earlier.runner.name, run.runner.name);
  }
  // Format 1 did not always record the build.
  if (difference.empty() && !earlier.runner.build.empty() &&
      earlier.runner.build != run.runner.build) {
    difference = "another build of torch, the backend or mpsgate";
  }
  if (!difference.empty()) {
    throw std::runtime_error(
        fmt::format(
            "cannot resume {}: its run has {}", folder.string(), difference));
  }
  // It would run nothing, and give an old verdict on whatever is here now.
  if (earlier.state == RunState::kComplete &&
      fs::exists(folder / kResultsFile)) {
    throw std::runtime_error(
        fmt::format(
            "cannot resume {0}: its run is complete; 'mpsgate report {0}' "
            "shows it",
            folder.string()));
  }
}

} // namespace

RunWriter::RunWriter(fs::path folder, Manifest run, Start start)
    : folder_(std::move(folder)), run_(std::move(run)) {
  create_folder(folder_);
  cases_ = std::make_unique<File>(
      folder_ / kCasesFile, O_WRONLY | O_CREAT | O_APPEND);
  if (!cases_->try_lock()) {
    throw std::runtime_error(
        fmt::format(
            "another run is writing to {}; choose another folder with --out",
            folder_.string()));
  }
  run_.state = RunState::kRunning;
  run_.cases = 0;
  run_.seconds = 0;

  std::uint64_t kept_bytes = 0;
  if (start == Start::kResume && fs::exists(folder_ / kManifestFile)) {
    const auto earlier = read_manifest(folder_);
    require_same_run(folder_, run_, earlier);
    run_.seconds = earlier.seconds;
    kept_bytes =
        read_cases(folder_ / kCasesFile, [&](CaseResult&) { ++run_.cases; });
  }
  // In this order, a kill never leaves old cases under the new manifest, nor
  // an old verdict beside it.
  for (const auto name :
       {kResultsFile, kTablesFile, kJunitFile, kPageFile, kCommentFile}) {
    fs::remove(folder_ / name);
  }
  if (kept_bytes == 0) {
    fs::remove(folder_ / kManifestFile);
    fs::remove(folder_ / kShrunkFile);
  } else if (fs::exists(folder_ / kShrunkFile)) {
    const auto shrunk = folder_ / kShrunkFile;
    fs::resize_file(shrunk, read_cases(shrunk, [](CaseResult&) {}));
  }
  cases_->truncate(kept_bytes);
  write_manifest(folder_, run_);
}

RunWriter::~RunWriter() {
  try {
    flush();
  } catch (const std::exception&) { // NOLINT(bugprone-empty-catch)
    // The manifest already says that this run did not finish.
  }
}

void RunWriter::add(const CaseResult& result) {
  append_line(buffer_, result);
  ++run_.cases;
  if (buffer_.size() >= kBufferBytes || Clock::now() - flushed_ > kFlushEvery) {
    flush();
  }
}

void RunWriter::attach_shrunk(const CaseResult& failure) {
  std::string line;
  append_line(line, failure);
  File(folder_ / kShrunkFile, O_WRONLY | O_CREAT | O_APPEND).write(line);
}

void RunWriter::flush() {
  // Taken out first: after a partial write, a second try would repeat cases.
  const auto bytes = std::exchange(buffer_, {});
  flushed_ = Clock::now();
  cases_->write(bytes);
}

void RunWriter::finish(RunState state) {
  flush();
  cases_->sync();
  const auto now = Clock::now();
  run_.seconds += std::chrono::duration<double>(now - started_).count();
  started_ = now;
  run_.state = state;
  write_manifest(folder_, run_);
}

} // namespace mpsgate::reports
