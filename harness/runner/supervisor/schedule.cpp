#include "harness/runner/supervisor/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "harness/core/shard.h"
#include "harness/runner/supervisor/confirm.h"
#include "harness/runner/supervisor/interrupt.h"
#include "harness/runner/supervisor/progress.h"

namespace mpsgate::runner {

namespace {

// Deaths outside a case, in a row, before a group is given up.
constexpr int kAttempts = 4;
// Bounds the history's memory, and the time to search it.
constexpr std::size_t kMostCasesPerWorker = 1'000'000;
// A group whose hangs have cost this much has failed, and is given up.
constexpr Seconds kMostLostToHangs{600};
// Runs of a case whose work the GPU discards, before that counts as its
// failure.
constexpr int kRunsIfDiscarded = 4;

// Whether macOS discarded the case's work. It does so to every process when one
// of them faults, and to all that a process submits after a few faults.
bool was_discarded(const Outcome& outcome) {
  return row_of(outcome.verdict).fails_gate &&
      std::ranges::any_of(
             std::array{"InnocentVictim", "SubmissionsIgnored"},
             [&](const char* word) {
               return outcome.detail.find(word) != std::string::npos;
             });
}

bool is_due(const std::string& id, const Schedule& schedule) {
  return in_shard(id, schedule.shard) && !schedule.finished.contains(id);
}

std::uint64_t digest_of(const Listing& listing) {
  std::uint64_t digest = 0;
  for (const auto& id : listing.ids) {
    digest = digest * 31 + stable_hash(id);
  }
  return digest;
}

Outcome outcome_of(const WorkerDied& error) {
  return {
      .verdict = error.death.verdict,
      .cause = error.death.cause,
      .detail = fmt::format("{}\n{}", error.what(), error.death.detail)};
}

// The suite threw, or lists other cases than it did before.
struct BadListing : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Keeps one worker busy until the backlog is empty, and replaces it as needed.
// Each case that it takes is recorded exactly once. There is one for each of
// the --jobs.
class Feeder {
 public:
  using Record = std::function<void(CaseResult&&)>; // thread-safe

  Feeder(
      const Schedule& schedule,
      Pool& pool,
      Backlog& backlog,
      Confirmer& confirmer,
      Record record)
      : schedule_(schedule),
        pool_(pool),
        backlog_(backlog),
        confirmer_(confirmer),
        record_(std::move(record)) {}

  void run() {
    try {
      while (auto turn = backlog_.next_turn(
                 worker_ ? worker_->host() : Host::kNative)) {
        take_turn(*turn);
      }
    } catch (...) {
      // A failure counts even unconfirmed. A crash of the reference does not,
      // and is left for a resumed run.
      for (auto& suspect : suspects_) {
        if (suspect.result.outcome.verdict != Verdict::kSkip) {
          record_(std::move(suspect.result));
        }
      }
      record_unsettled();
      throw;
    }
  }

 private:
  void take_turn(Backlog::Turn turn) {
    if (turn.first) {
      open(turn.group);
    }
    for (auto claimed = backlog_.claim(turn.group); !claimed.empty();
         claimed = backlog_.claim(turn.group)) {
      for (int run = 1; !claimed.empty(); ++run) {
        claimed = run_claimed(turn.group, claimed, run < kRunsIfDiscarded);
      }
    }
  }

  void open(std::size_t group) {
    for (int attempt = 1; attempt <= kAttempts; ++attempt) {
      try {
        const auto& listing = list(group);
        std::vector<std::uint32_t> due;
        for (std::uint32_t index = 0; index < listing.ids.size(); ++index) {
          const auto& id = listing.ids[index];
          if (is_due(id, schedule_)) {
            due.push_back(index);
          }
        }
        backlog_.open(group, std::move(due), digest_of(listing));
        listed_ = group;
        return;
      } catch (const WorkerDied& error) {
        if (attempt == kAttempts || error.death.verdict == Verdict::kTimeout) {
          record_broken(group, outcome_of(error));
          break;
        }
      } catch (const BadListing& error) {
        record_broken(group, Outcome::fail("cannot list cases", error.what()));
        break;
      }
    }
    backlog_.open(group, {}, 0);
  }

  // Gives the cases whose work the GPU discarded, if `may_retry`.
  std::vector<std::uint32_t> run_claimed(
      std::size_t group,
      std::span<const std::uint32_t> claimed,
      bool may_retry) {
    const auto& source = backlog_.group(group).source;
    std::vector<std::uint32_t> discarded;
    auto on_result = [&](std::uint32_t index, CaseResult&& result) {
      if (batch_failure_) {
        settle(result.outcome);
      }
      if (may_retry && was_discarded(result.outcome)) {
        discarded.push_back(index);
      } else {
        note(source, index, std::move(result));
      }
    };
    bool singly = false;
    for (int deaths = 0; !claimed.empty();) {
      try {
        if (lost_to_hangs_[&source] >= kMostLostToHangs) {
          record_broken(
              group,
              {Verdict::kTimeout, "gave up",
               "hangs took ten minutes, so the other cases were not run"});
          return {};
        }
        const auto& listing = list(group);
        if (listed_ != group && digest_of(listing) != backlog_.digest(group)) {
          throw BadListing("two workers listed different cases");
        }
        listed_ = group;
        claimed = claimed.subspan(worker_->run(claimed, on_result, !singly));
        if (auto fresh = worker_->take_batch_failure()) {
          singly = true;
          if (!was_discarded(fresh->outcome)) {
            last_of_batch_ = {
                .suite = listing.suite,
                .id = listing.ids[claimed[fresh->cases - 1]]};
            batch_failure_ = std::move(fresh);
          }
        }
        deaths = 0;
        confirm_suspects();
      } catch (const WorkerDied& error) {
        if (++deaths == kAttempts) {
          record_broken(group, outcome_of(error));
          return {};
        }
      } catch (const BadListing& error) {
        record_broken(group, Outcome::fail("cannot list cases", error.what()));
        return {};
      }
    }
    if (!discarded.empty()) {
      worker_.reset();
    }
    return discarded;
  }

  // Sees each case that is run singly after a batch went wrong. If none of them
  // goes wrong in that way, the last one carries what was seen.
  void settle(Outcome& outcome) {
    const Outcome& seen = batch_failure_->outcome;
    if (outcome.verdict == seen.verdict &&
        (seen.verdict == Verdict::kCrash || outcome.cause == seen.cause)) {
      batch_failure_.reset();
    } else if (--batch_failure_->cases == 0) {
      // This replaces even a failure of the case's own, which may be a known
      // one and so pass the gate.
      outcome = {
          .verdict = Verdict::kFlaky,
          .cause = seen.cause,
          .detail = fmt::format(
              "seen in a batch that ends with this case, and in none of its "
              "cases alone\n{}\nalone: {} {} {}",
              seen.detail, row_of(outcome.verdict).key, outcome.cause,
              outcome.detail)};
      batch_failure_.reset();
    }
  }

  // Records a batch's failure whose single runs were cut short, since a resumed
  // run would not know of it.
  void record_unsettled() {
    if (batch_failure_) {
      batch_failure_->cases = 1;
      last_of_batch_.outcome = Outcome::skip("not run");
      settle(last_of_batch_.outcome);
      record_(std::move(last_of_batch_));
    }
  }

  // Leaves a usable worker that has listed the group.
  const Listing& list(std::size_t group) {
    const auto& [source, host] = backlog_.group(group);
    if (worker_ && !worker_->usable()) {
      pool_.keep_spare();
    }
    if (!worker_ || !worker_->usable() || worker_->host() != host ||
        history_.size() >= kMostCasesPerWorker) {
      worker_.reset();
      history_ = {};
      listed_.reset();
      worker_ = pool_.take_ready(host);
    }
    try {
      return worker_->list(source);
    } catch (const SetupError& error) {
      throw BadListing(error.what());
    }
  }

  void note(const Source& source, std::uint32_t index, CaseResult&& result) {
    history_.add(source, index);
    if (result.outcome.verdict == Verdict::kTimeout) {
      lost_to_hangs_[&source] += Seconds(pool_.setup().timeout_seconds);
    }
    if (confirmer_.wants(result)) {
      suspects_.push_back({std::move(result), history_.size() - 1});
    } else {
      record_(std::move(result));
    }
  }

  void confirm_suspects() {
    while (!suspects_.empty()) {
      auto& suspect = suspects_.front();
      suspect.result.outcome =
          confirmer_.confirm(suspect, history_, worker_->host());
      record_(std::move(suspect.result));
      suspects_.erase(suspects_.begin());
    }
  }

  // Cases that could not be listed have no ids, so the group fails in their
  // place.
  void record_broken(std::size_t group, Outcome outcome) {
    record_unsettled();
    const auto& source = backlog_.group(group).source;
    auto id = source.id.empty()
        ? fmt::format("{}/{}/*", source.suite, source.group)
        : source.id;
    // Each shard has an id of its own for it, so that every shard shows it.
    if (auto [index, count] = schedule_.shard; count > 1) {
      id += fmt::format("(shard {})", index);
    }
    if (backlog_.abandon(group) && !schedule_.finished.contains(id)) {
      record_({.suite = source.suite, .id = id, .outcome = std::move(outcome)});
    }
  }

  const Schedule& schedule_;
  Pool& pool_;
  Backlog& backlog_;
  Confirmer& confirmer_;
  Record record_;
  std::unique_ptr<Worker> worker_;
  std::optional<std::size_t> listed_; // the group that the worker has listed
  CaseLog history_;
  std::vector<Suspect> suspects_;
  // Set while a batch's cases are run singly, to find the one at fault.
  std::optional<BatchFailure> batch_failure_;
  CaseResult last_of_batch_;
  std::map<const Source*, Seconds> lost_to_hangs_;
};

} // namespace

void run_schedule(const Schedule& schedule, Pool& pool, RunWriter& writer) {
  Backlog backlog(schedule.groups, schedule.jobs);
  std::mutex mutex;
  Confirmer confirmer(pool, schedule.confirmations, [&](const auto& failure) {
    std::scoped_lock lock(mutex);
    return schedule.is_known(failure);
  });
  Progress progress;
  auto record = [&](CaseResult&& result) {
    std::scoped_lock lock(mutex);
    writer.add(result);
    ++progress.cases;
    if (row_of(result.outcome.verdict).fails_gate) {
      ++progress.failed;
      schedule.on_failure(result);
    }
  };
  for (CaseResult skip : schedule.left_out) {
    if (is_due(skip.id, schedule)) {
      record(std::move(skip));
    }
  }
  ProgressBar bar;
  auto show_progress = [&] {
    std::scoped_lock lock(mutex);
    writer.flush();
    progress.expected = backlog.estimated_cases();
    bar.show(progress);
  };
  run_in_threads(
      schedule.jobs,
      [&] { Feeder(schedule, pool, backlog, confirmer, record).run(); },
      show_progress);
}

} // namespace mpsgate::runner
