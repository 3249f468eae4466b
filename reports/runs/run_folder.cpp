#include "reports/runs/run_folder.h"

#include <fcntl.h>

#include <fmt/format.h>
#include <simdjson.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstring>

#include "harness/core/shard.h"
#include "reports/messages.h"

namespace mpsgate::reports {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxLineBytes = 4 * kMiB;
constexpr std::size_t kBufferBytes = std::size_t{256} * 1024;
constexpr std::size_t kMaxDetailBytes = std::size_t{16} * 1024;
constexpr auto kFlushEvery = std::chrono::milliseconds(200);

// The keys of a line that hold text, in the order in which they are written.
template <class Result>
auto text_fields(Result& result) {
  return std::to_array<std::pair<std::string_view, decltype(&result.id)>>({
      {"suite", &result.suite},
      {"id", &result.id},
      {"op", &result.op},
      {"dtype", &result.dtype},
      {"cause", &result.outcome.cause},
      {"detail", &result.outcome.detail},
      {"wrong_map", &result.outcome.wrong_map},
      {"shrunk_id", &result.shrunk_id},
      {"needs", &result.needs},
      {"script", &result.script},
  });
}

Verdict verdict_from(std::string_view key) {
  const auto row = std::ranges::find(kVerdicts, key, &VerdictRow::key);
  if (row == kVerdicts.end()) {
    throw std::invalid_argument(fmt::format("unknown verdict {:?}", key));
  }
  return static_cast<Verdict>(row - kVerdicts.begin());
}

// simdjson, since nlohmann takes eight times as long over a million lines.
// Reuses the strings of `result`, so most lines allocate nothing.
void fill(simdjson::dom::object line, CaseResult& result) {
  const auto fields = text_fields(result);
  for (const auto& [name, text] : fields) {
    text->clear();
  }
  result.outcome.error = INFINITY;
  std::string_view verdict;
  const auto name_of = [](const auto& field) { return field.first; };
  for (const auto [key, value] : line) {
    if (key == "error") {
      result.outcome.error = value.get_double().value();
    } else if (key == "verdict") {
      verdict = value.get_string().value();
    } else if (
        const auto field = std::ranges::find(fields, key, name_of);
        field != fields.end()) {
      field->second->assign(value.get_string().value());
    }
  }
  result.outcome.verdict = verdict_from(verdict);
  if (result.id.empty() || result.suite.empty()) {
    throw std::invalid_argument("a case needs a suite and an id");
  }
}

} // namespace

std::uint64_t read_cases(
    const std::filesystem::path& file,
    const std::function<void(CaseResult&)>& visit) {
  if (!std::filesystem::exists(file)) {
    return 0;
  }
  File input(file, O_RDONLY);
  simdjson::padded_string buffer(kMaxLineBytes);
  std::memset(buffer.data(), 0, buffer.size());
  simdjson::dom::parser parser;
  CaseResult result;
  std::uint64_t bytes = 0;
  std::uint64_t line_number = 0;
  std::size_t held = 0;
  while (const auto count =
             input.read(buffer.data() + held, buffer.size() - held)) {
    std::string_view rest(buffer.data(), held + count);
    for (auto end = rest.find('\n'); end != rest.npos; end = rest.find('\n')) {
      auto line = rest.substr(0, end);
      rest.remove_prefix(end + 1);
      bytes += end + 1;
      ++line_number;
      if (line.find_first_not_of(" \t\r") == line.npos) {
        continue;
      }
      try {
        fill(parser.parse(line.data(), line.size(), false), result);
      } catch (const std::exception& error) {
        throw damaged(
            file, fmt::format("line {}: {}", line_number, error.what()));
      }
      visit(result);
    }
    held = rest.size();
    if (held == buffer.size()) {
      throw damaged(
          file,
          fmt::format(
              "line {} is over {} MiB", line_number + 1, kMaxLineBytes / kMiB));
    }
    std::memmove(buffer.data(), rest.data(), held);
  }
  return bytes;
}

FinishedCases::FinishedCases(const std::filesystem::path& folder) {
  read_cases(folder / kCasesFile, [&](const CaseResult& result) {
    hashes_.push_back(stable_hash(result.id));
  });
  std::ranges::sort(hashes_);
}

bool FinishedCases::contains(std::string_view id) const {
  return std::ranges::binary_search(hashes_, stable_hash(id));
}

namespace {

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
  out.append(R"({"verdict":")").append(row_of(result.outcome.verdict).key);
  out += '"';
  for (const auto& [key, text] : text_fields(result)) {
    if (!text->empty()) {
      out.append(",\"").append(key).append("\":");
      out += dump_json(key == "detail" ? shortened(*text) : *text);
    }
    if (key == "wrong_map" && std::isfinite(result.outcome.error)) {
      out += fmt::format(R"(,"error":{:.3g})", result.outcome.error);
    }
  }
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
  // Older run folders do not record the build.
  if (difference.empty() && !earlier.runner.build.empty() &&
      earlier.runner.build != run.runner.build) {
    difference = "another build of torch, the backend or mpsgate";
  }
  if (!difference.empty()) {
    throw user_error(
        "cannot resume {}: its run has {}", folder.string(), difference);
  }
  // Resuming it would run no case, and pass off the old verdict as today's.
  if (earlier.state == RunState::kComplete &&
      fs::exists(folder / kResultsFile)) {
    throw user_error(
        "cannot resume {0}: its run is complete; 'mpsgate report {0}' "
        "shows it",
        folder.string());
  }
}

} // namespace

RunWriter::RunWriter(fs::path folder, Manifest run, Start start)
    : folder_(std::move(folder)), run_(std::move(run)) {
  create_folder(folder_);
  cases_ = std::make_unique<File>(
      folder_ / kCasesFile, O_WRONLY | O_CREAT | O_APPEND);
  if (!cases_->try_lock()) {
    throw user_error(
        "another run is writing to {}; choose another folder with --out",
        folder_.string());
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
