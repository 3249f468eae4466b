#include "harness/runner/supervisor/lane.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "harness/core/shard.h"
#include "harness/runner/supervisor/interrupt.h"

namespace mpsgate::runner {
namespace {

// Deaths outside a case, in a row, before a group is given up.
constexpr int kAttempts = 4;
// Bounds the history's memory, and the time to search it.
constexpr std::size_t kMostCasesPerWorker = 1'000'000;
// A group whose hangs have cost this much has failed, and is given up.
constexpr Seconds kMostLostToHangs{600};
// Runs of a case that another process's fault spoils, before that stands.
constexpr int kRunsOfAVictim = 4;

// macOS discards the work of every process when one of them faults, and then
// all that a process submits once it has faulted a few times.
bool is_a_victim(const Outcome& outcome) {
  return row_of(outcome.verdict).fails_gate &&
      std::ranges::any_of(
             std::array{"InnocentVictim", "SubmissionsIgnored"},
             [&](const char* word) {
               return outcome.detail.find(word) != std::string::npos;
             });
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

// For each case that is run singly after a batch went wrong. If none of them
// goes wrong in that way, the last one carries what was seen.
void settle(std::optional<Trouble>& trouble, Outcome& outcome) {
  const Outcome& seen = trouble->outcome;
  if (outcome.verdict == seen.verdict &&
      (seen.verdict == Verdict::kCrash || outcome.cause == seen.cause)) {
    trouble.reset();
  } else if (--trouble->cases == 0) {
    // Also over a failure of its own, which may be known and so pass the gate.
    outcome = {
        .verdict = Verdict::kFlaky,
        .cause = seen.cause,
        .detail = fmt::format(
            "seen in a batch that ends with this case, and in none of its "
            "cases alone\n{}\nalone: {} {} {}",
            seen.detail, row_of(outcome.verdict).key, outcome.cause,
            outcome.detail)};
    trouble.reset();
  }
}

// The suite threw, or lists other cases than it did before.
struct BadListing : std::runtime_error {
  using std::runtime_error::runtime_error;
};

} // namespace

void Lane::run() {
  try {
    while (auto turn = crew_.backlog.next_turn(
               worker_ ? worker_->host() : Host::kNative)) {
      take_turn(*turn);
    }
  } catch (...) {
    // Unconfirmed, but seen. An unconfirmed skip is left for a resumed run.
    for (auto& suspect : suspects_) {
      if (suspect.result.outcome.verdict != Verdict::kSkip) {
        crew_.record(std::move(suspect.result));
      }
    }
    record_unsettled();
    throw;
  }
}

void Lane::take_turn(Backlog::Turn turn) {
  if (turn.first) {
    open(turn.group);
  }
  for (auto batch = crew_.backlog.claim(turn.group); !batch.empty();
       batch = crew_.backlog.claim(turn.group)) {
    for (int run = 1; !batch.empty(); ++run) {
      batch = run_batch(turn.group, batch, run < kRunsOfAVictim);
    }
  }
}

void Lane::open(std::size_t group) {
  for (int attempt = 1; attempt <= kAttempts; ++attempt) {
    try {
      const auto& listing = list(group);
      std::vector<std::uint32_t> due;
      for (std::uint32_t index = 0; index < listing.ids.size(); ++index) {
        const auto& id = listing.ids[index];
        if (in_shard(id, crew_.shard) && !crew_.finished.contains(id)) {
          due.push_back(index);
        }
      }
      crew_.backlog.open(group, std::move(due), digest_of(listing));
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
  crew_.backlog.open(group, {}, 0);
}

std::vector<std::uint32_t> Lane::run_batch(
    std::size_t group,
    std::span<const std::uint32_t> batch,
    bool may_retry) {
  const auto& source = crew_.backlog.group(group).source;
  std::vector<std::uint32_t> victims;
  auto on_result = [&](std::uint32_t index, CaseResult&& result) {
    if (trouble_) {
      settle(trouble_, result.outcome);
    }
    if (may_retry && is_a_victim(result.outcome)) {
      victims.push_back(index);
    } else {
      note(source, index, std::move(result));
    }
  };
  bool singly = false;
  for (int deaths = 0; !batch.empty();) {
    try {
      if (lost_to_hangs_[&source] >= kMostLostToHangs) {
        record_broken(
            group,
            {Verdict::kTimeout, "gave up",
             "hangs took ten minutes, so the other cases were not run"});
        return {};
      }
      const auto& listing = list(group);
      if (listed_ != group &&
          digest_of(listing) != crew_.backlog.digest(group)) {
        throw BadListing("two workers listed different cases");
      }
      listed_ = group;
      batch = batch.subspan(worker_->run(
          batch, Seconds(crew_.pool.setup().timeout_seconds), on_result,
          !singly));
      if (auto fresh = worker_->take_trouble()) {
        singly = true;
        if (!is_a_victim(fresh->outcome)) {
          last_of_trouble_ = {
              .suite = listing.suite,
              .id = listing.ids[batch[fresh->cases - 1]]};
          trouble_ = std::move(fresh);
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
  if (!victims.empty()) {
    worker_.reset();
  }
  return victims;
}

// The single runs were cut short, and a resumed run would not know of them.
void Lane::record_unsettled() {
  if (trouble_) {
    trouble_->cases = 1;
    last_of_trouble_.outcome = Outcome::skip("not run");
    settle(trouble_, last_of_trouble_.outcome);
    crew_.record(std::move(last_of_trouble_));
  }
}

// Leaves a usable worker that has listed the group.
const Listing& Lane::list(std::size_t group) {
  const auto& [source, host] = crew_.backlog.group(group);
  if (worker_ && !worker_->usable()) {
    crew_.pool.keep_spare();
  }
  if (!worker_ || !worker_->usable() || worker_->host() != host ||
      history_.size() >= kMostCasesPerWorker) {
    worker_.reset();
    history_ = {};
    listed_.reset();
    worker_ = crew_.pool.take_ready(host);
  }
  try {
    return worker_->list(source);
  } catch (const SetupError& error) {
    throw BadListing(error.what());
  }
}

void Lane::note(
    const Source& source,
    std::uint32_t index,
    CaseResult&& result) {
  history_.add(source, index);
  if (result.outcome.verdict == Verdict::kTimeout) {
    lost_to_hangs_[&source] += Seconds(crew_.pool.setup().timeout_seconds);
  }
  if (crew_.confirmer.wants(result)) {
    suspects_.push_back({std::move(result), history_.size() - 1});
  } else {
    crew_.record(std::move(result));
  }
}

void Lane::confirm_suspects() {
  while (!suspects_.empty()) {
    auto& suspect = suspects_.front();
    suspect.result.outcome =
        crew_.confirmer.confirm(suspect, history_, worker_->host());
    crew_.record(std::move(suspect.result));
    suspects_.erase(suspects_.begin());
  }
}

// Cases that could not be listed have no ids, so the group fails in their
// place.
void Lane::record_broken(std::size_t group, Outcome outcome) {
  record_unsettled();
  const auto& source = crew_.backlog.group(group).source;
  auto id = source.id.empty()
      ? fmt::format("{}/{}/*", source.suite, source.group)
      : source.id;
  // Each shard has an id of its own for it, so that every shard shows it.
  if (auto [index, count] = crew_.shard; count > 1) {
    id += fmt::format("(shard {})", index);
  }
  if (crew_.backlog.abandon(group) && !crew_.finished.contains(id)) {
    crew_.record(
        {.suite = source.suite, .id = id, .outcome = std::move(outcome)});
  }
}

} // namespace mpsgate::runner
