#include "harness/runner/supervisor/confirm.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/runner/supervisor/pool.h"
#include "reports/sentences.h"

namespace mpsgate::runner {
namespace {

// A run's allowance, as a multiple of the allowance for one op and cause.
constexpr int kCausesPerRun = 50;
constexpr int kSearchesPerRun = 8;
// A case that fails at random must not get an innocent case blamed.
constexpr int kRepeatsBeforeBlame = 3;

// A crash in the reference counts: the device may have damaged the heap
// earlier.
bool went_wrong(const Outcome& outcome) {
  return row_of(outcome.verdict).fails_gate ||
      outcome.cause == kReferenceCrashed;
}

// Runs parts of a worker's history again, each time in a fresh worker and with
// the suspect at the end.
class HistoryReplay {
 public:
  HistoryReplay(
      Pool& pool,
      Host host,
      const CaseLog& history,
      const Suspect& suspect)
      : isolated_(pool, host), history_(history), suspect_(suspect) {}

  bool fails_after(std::size_t begin, std::size_t end) {
    isolated_.discard_worker();
    auto& worker = isolated_.worker();
    for (const auto& stretch : history_.slice(begin, end)) {
      worker.list(*stretch.source);
      worker.run(stretch.indices, [&](std::uint32_t, CaseResult&& result) {
        last_earlier_ = std::move(result.id);
      });
      if (!worker.usable()) {
        return false;
      }
    }
    auto own = history_.slice(suspect_.position, suspect_.position + 1).at(0);
    bool failed = false;
    worker.list(*own.source);
    worker.run(own.indices, [&](std::uint32_t, CaseResult&& result) {
      failed = went_wrong(result.outcome);
      last_outcome_ = std::move(result.outcome);
    });
    return failed;
  }

  bool fails_alone() {
    return fails_after(0, 0);
  }

  // Whether it fails after those cases every time, and never without them.
  bool depends_on(std::size_t begin, std::size_t end) {
    for (int repeat = 0; repeat < kRepeatsBeforeBlame; ++repeat) {
      if (fails_alone() || !fails_after(begin, end)) {
        return false;
      }
    }
    return true;
  }

  const Outcome& last_outcome() const {
    return last_outcome_;
  }

  const std::string& last_earlier() const {
    return last_earlier_;
  }

 private:
  Isolated isolated_;
  const CaseLog& history_;
  const Suspect& suspect_;
  std::string last_earlier_;
  Outcome last_outcome_;
};

// Bisects the first `count` cases. Gives nothing if they are not the cause.
std::optional<core::Finding> find_dependence(
    HistoryReplay& replay,
    std::size_t count) {
  if (count == 0 || !replay.fails_after(0, count)) {
    return std::nullopt;
  }
  std::size_t begin = 0;
  for (std::size_t end = count; end - begin > 1;) {
    auto middle = begin + (end - begin) / 2;
    (replay.fails_after(middle, end) ? begin : end) = middle;
  }
  if (replay.depends_on(begin, begin + 1)) {
    return core::Finding{
        .symptom = Symptom::kFailsAfterCase, .text = replay.last_earlier()};
  }
  if (replay.depends_on(0, count)) {
    return core::Finding{
        .symptom = Symptom::kFailsAfterCases,
        .count = static_cast<std::int64_t>(count),
        .text = replay.last_earlier()};
  }
  return std::nullopt;
}

} // namespace

void CaseLog::add(const Source& source, std::uint32_t index) {
  if (stretches_.empty() || stretches_.back().source != &source) {
    stretches_.push_back({&source, {}});
  }
  stretches_.back().indices.push_back(index);
  ++size_;
}

std::vector<CaseLog::Stretch> CaseLog::slice(std::size_t begin, std::size_t end)
    const {
  std::vector<Stretch> parts;
  std::size_t start = 0;
  for (const auto& [source, indices] : stretches_) {
    auto from = std::max(begin, start);
    auto to = std::min(end, start + indices.size());
    if (from < to) {
      auto part = std::span(indices).subspan(from - start, to - from);
      parts.push_back({source, {part.begin(), part.end()}});
    }
    start += indices.size();
  }
  return parts;
}

bool Confirmer::wants(const CaseResult& result) {
  // Only a fresh worker can show that the device had no part in it.
  if (result.outcome.cause == kReferenceCrashed) {
    return true;
  }
  if (!went_wrong(result.outcome) || is_known_(result)) {
    return false;
  }
  std::scoped_lock lock(mutex_);
  if (confirmations_ >= per_cause_ * kCausesPerRun) {
    return false;
  }
  auto& count = confirmed_[fmt::format(
      "{}/{}/{}", result.suite, result.op, result.outcome.cause)];
  // Confirming a hang costs the whole time limit again.
  bool hung = result.outcome.verdict == Verdict::kTimeout;
  if (count >= (hung ? 1 : per_cause_)) {
    return false;
  }
  ++count;
  ++confirmations_;
  return true;
}

bool Confirmer::may_search() {
  std::scoped_lock lock(mutex_);
  return searches_++ < kSearchesPerRun;
}

Outcome
Confirmer::confirm(const Suspect& suspect, const CaseLog& history, Host host) {
  auto outcome = suspect.result.outcome;
  HistoryReplay replay(pool_, host, history, suspect);
  std::string note =
      "passes alone; the run's searches for a cause were used up";
  try {
    if (replay.fails_alone()) {
      // If the reference got through this time, the device has now had its say.
      return outcome.verdict == Verdict::kSkip ? replay.last_outcome()
                                               : outcome;
    }
    if (may_search()) {
      if (auto dependence = find_dependence(replay, suspect.position)) {
        outcome.verdict = Verdict::kFail;
        outcome.detail = fmt::format("\n{}: {}", outcome.cause, outcome.detail);
        outcome.finding = dependence;
        put_into_words(outcome);
        outcome.cause = "depends on an earlier case";
        return outcome;
      }
      note = "passes when it is run again";
    }
  } catch (const WorkerDied&) {
    // The first outcome stands. A crash of the reference becomes a CRASH, since
    // nothing has cleared the device.
    outcome.verdict =
        outcome.verdict == Verdict::kSkip ? Verdict::kCrash : outcome.verdict;
    return outcome;
  }
  outcome.verdict = Verdict::kFlaky;
  outcome.detail = fmt::format("{}\n{}", note, outcome.detail);
  return outcome;
}

} // namespace mpsgate::runner
