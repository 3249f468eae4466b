#include <fcntl.h>

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <cstring>

#include "harness/core/shard.h"
#include "reports/run_folder.h"

namespace mpsgate::reports {
namespace {

constexpr std::size_t kMaxLineBytes = 4 * kMiB;

Verdict verdict_from(std::string_view key) {
  const auto row = std::ranges::find(kVerdicts, key, &VerdictRow::key);
  if (row == kVerdicts.end()) {
    throw std::invalid_argument(fmt::format("unknown verdict {:?}", key));
  }
  return static_cast<Verdict>(row - kVerdicts.begin());
}

// Reuses the strings of `result`, so most lines allocate nothing.
void fill(simdjson::dom::object line, CaseResult& result) {
  const std::array<std::pair<std::string_view, std::string*>, 10> fields{{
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
  }};
  for (const auto& [name, text] : fields) {
    text->clear();
  }
  result.outcome.error = INFINITY;
  std::string_view verdict;
  for (const auto [key, value] : line) {
    if (key == "error") {
      result.outcome.error = value.get_double().value();
      continue;
    }
    if (key == "verdict") {
      verdict = value.get_string().value();
      continue;
    }
    for (const auto& [name, text] : fields) {
      if (name == key) {
        text->assign(value.get_string().value());
        break;
      }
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

} // namespace mpsgate::reports
