#include "harness/runner/supervisor/shrinker.h"

namespace mpsgate::runner {
namespace {

// A filter would drop the candidates of another dtype.
Setup for_candidates(Setup setup, std::optional<bool> send_invalid_calls) {
  setup.ops.clear();
  setup.dtypes.clear();
  setup.send_invalid_calls = send_invalid_calls;
  return setup;
}

Setup without_device(const Setup& setup) {
  return {
      .libraries = setup.libraries,
      .plan = setup.plan,
      .timeout_seconds = setup.timeout_seconds};
}

Answer try_case(const std::string& id, const Outcome& failure, Isolated& in) {
  in.worker(); // outside the try: a worker that cannot start is an error
  try {
    return answer_for(failure, in.run({.id = id}).outcome);
  } catch (const SetupError&) {
    return Answer::kUnclear; // past the limits of an id
  }
}

} // namespace

bool is_call_id(std::string_view id) {
  return id.find('(') < id.find('/');
}

Shrinker::Shrinker(const Setup& setup)
    : valid_(for_candidates(setup, false)),
      invalid_(for_candidates(setup, setup.send_invalid_calls)),
      deviceless_(without_device(setup)) {
  valid_.pool.warm_up(1);
  deviceless_.warm_up(1);
}

Reduced Shrinker::reduce(const std::string& id, Seconds limit) {
  Bench* bench = &valid_;
  // A case with an earlier call needs a fresh worker for each candidate: a used
  // one has cached that call even for candidates that drop it.
  bool has_earlier = id.find(';') != std::string::npos;
  if (has_earlier) {
    bench->tester.discard_worker();
  }
  Reduced start{id, bench->tester.run({.id = id}).outcome};
  if (start.outcome.verdict == Verdict::kSkip) {
    bench = &invalid_;
    start.outcome = bench->tester.run({.id = id}).outcome;
  }
  if (!row_of(start.outcome.verdict).fails_gate) {
    return start;
  }
  end_ = Clock::now() + limit;
  for (bool fresh : {false, true}) {
    if (has_earlier && !fresh) {
      continue;
    }
    auto found = search(start, *bench, fresh);
    found.outcome = confirm(found.id, *bench);
    if (answer_for(start.outcome, found.outcome) == Answer::kFails) {
      return found;
    }
    start.cut_short = found.cut_short;
  }
  return start;
}

Reduced
Shrinker::search(const Reduced& start, Bench& bench, bool in_fresh_workers) {
  Worker& proposer = proposer_.worker();
  bool cut_short = false;
  auto step = proposer.shrink(ShrinkCase{start.id});
  while (!step.is_last) {
    cut_short = Clock::now() >= end_;
    if (in_fresh_workers) {
      bench.pool.keep_spare();
      bench.tester.discard_worker();
    }
    step = proposer.shrink(
        Answered{
            cut_short ? Answer::kStop
                      : try_case(step.id, start.outcome, bench.tester)});
  }
  return {.id = step.id, .needs = step.needs, .cut_short = cut_short};
}

Outcome Shrinker::confirm(const std::string& id, Bench& bench) {
  auto op = id.substr(0, id.find_first_of(".("));
  if (bench.witnessed.contains(op)) {
    bench.witness.discard_worker();
    bench.witnessed.clear();
  }
  bench.witnessed.insert(op);
  return bench.witness.run({.id = id}).outcome;
}

Written Shrinker::scripts(const Reduced& reduced) {
  const auto& device = valid_.pool.setup().device;
  try {
    return proposer_.worker().scripts(
        {reduced.id, reduced.outcome, is_simulator(device) ? "mps" : device});
  } catch (const WorkerDied&) {
    return {.omitted = std::string(kReferenceCrashed)};
  }
}

} // namespace mpsgate::runner
