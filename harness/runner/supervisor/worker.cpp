#include "harness/runner/supervisor/worker.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "reports/sentences.h"

namespace mpsgate::runner {
namespace {

constexpr Seconds kLeastStartLimit{120};

constexpr int kListingLimitInCases = 10;

std::string describe(std::string_view doing, const Death& death) {
  auto said = last_line(death.detail);
  return fmt::format(
      "a worker ended ({}) while {}{}{}", death.cause, doing,
      said.empty() ? "" : ": ", said);
}

Outcome outcome_of(const Death& death) {
  // A kill comes from outside, wherever the worker happens to be.
  bool killed = death.cause == "SIGKILL" || death.cause == "SIGTERM";
  if (death.phase == Phase::kReference && !killed) {
    return Outcome::skip(
        std::string(kReferenceCrashed),
        fmt::format("{}\n{}", death.cause, death.detail));
  }
  const char* when = death.phase == Phase::kJudging
      ? "while judging a result that is not the CPU's\n"
      : "";
  return {
      .verdict = death.verdict,
      .cause = death.cause,
      .detail = when + death.detail};
}

} // namespace

WorkerDied::WorkerDied(std::string_view doing, Death how)
    : std::runtime_error(describe(doing, how)), death(std::move(how)) {}

Worker::Worker(const Setup& setup, Host host)
    : process_(worker_command(setup, host)),
      host_(host),
      case_limit_(setup.timeout_seconds) {
  process_.send(setup);
}

template <class Expected>
Expected Worker::await(std::string_view doing, Seconds limit) {
  auto reply = process_.receive(limit);
  if (!reply) {
    usable_ = false;
    throw WorkerDied(doing, process_.death());
  }
  if (const auto* refused = std::get_if<Refused>(&*reply)) {
    throw SetupError(refused->reason);
  }
  return std::get<Expected>(std::move(*reply));
}

template <class Expected>
Expected Worker::exchange(
    const Request& request,
    std::string_view doing,
    Seconds limit) {
  opened();
  process_.send(request);
  return await<Expected>(doing, limit);
}

Seconds Worker::start_limit() const {
  return std::max(case_limit_, kLeastStartLimit);
}

const std::vector<SuiteFacts>& Worker::suites() {
  if (!loaded_) {
    loaded_ = await<Loaded>("loading its libraries", start_limit());
  }
  return loaded_->suites;
}

const Opened& Worker::opened() {
  suites();
  if (!opened_) {
    opened_ = await<Opened>("probing the device", start_limit());
  }
  return *opened_;
}

std::vector<std::string> Worker::ask(
    Question question,
    const std::string& suite) {
  constexpr std::array kSubjects{
      "groups of ", "ops of ", "contents of ", "faults"};
  auto doing = fmt::format(
      "listing the {}{}", kSubjects.at(static_cast<std::size_t>(question)),
      suite);
  return exchange<Names>(
             Ask{question, suite}, doing, kListingLimitInCases * start_limit())
      .names;
}

void Worker::switch_faults(std::vector<std::string> faults) {
  exchange<Names>(
      SwitchFaults{std::move(faults)}, "switching faults", start_limit());
}

const Listing& Worker::list(const Source& source) {
  if (listed_ != source) {
    listed_.reset();
    listing_ = exchange<Listing>(
        ListCases{source}, "listing cases", kListingLimitInCases * case_limit_);
    listed_ = source;
  }
  return listing_;
}

ShrinkStep Worker::shrink(const Request& request) {
  return exchange<ShrinkStep>(request, "shrinking", kLeastStartLimit);
}

Written Worker::scripts(const WriteScripts& request) {
  return exchange<Written>(request, "writing a script", kLeastStartLimit);
}

std::size_t Worker::run(
    std::span<const std::uint32_t> indices,
    const OnResult& on_result,
    bool in_batches) {
  process_.send(RunListed{{indices.begin(), indices.end()}, in_batches});
  std::size_t count = 0;
  std::size_t touched = 0; // by batches
  std::optional<Started> running;
  auto finish = [&](Outcome outcome) {
    on_result(
        indices[count++],
        {.suite = listing_.suite,
         .id = std::move(running->id),
         .op = std::move(running->op),
         .dtype = std::move(running->dtype),
         .outcome = std::move(outcome)});
    running.reset();
  };

  while (auto reply = process_.receive(case_limit_)) {
    if (auto* started = std::get_if<Started>(&*reply)) {
      running = std::move(*started);
    } else if (auto* finished = std::get_if<Finished>(&*reply)) {
      put_into_words(finished->outcome);
      finish(with_gpu_faults(std::move(finished->outcome), finished->printed));
    } else if (auto* batch = std::get_if<InBatch>(&*reply)) {
      touched = batch->touched;
      auto outcome = Outcome::pass();
      if (batch->error) {
        put_into_words(*batch->error);
        outcome = Outcome::fail("error", batch->error->detail);
      }
      outcome = with_gpu_faults(outcome, batch->printed);
      if (outcome.verdict != Verdict::kPass) {
        batch_failure_ = {std::move(outcome), touched - count};
      }
    } else {
      usable_ = !std::get<Done>(*reply).worn_out;
      return count;
    }
    if (!usable_) {
      return count;
    }
  }
  usable_ = false;
  if (running) {
    finish(outcome_of(process_.death()));
  } else if (touched > count) {
    batch_failure_ = {outcome_of(process_.death()), touched - count};
  } else if (count == 0) {
    throw WorkerDied("waiting for cases", process_.death());
  }
  return count;
}

// A worker that has printed waits until its stderr has been read.
Outcome Worker::with_gpu_faults(Outcome outcome, bool has_printed) {
  if (!has_printed) {
    return outcome;
  }
  auto printed = std::exchange(process_.printed(), {});
  if (printed.gpu_fault().empty()) {
    process_.send(Proceed{});
    return outcome;
  }
  // After a few faults macOS ignores all that the process submits.
  usable_ = false;
  return Outcome::fail("GPU fault", printed.gpu_fault());
}

} // namespace mpsgate::runner
