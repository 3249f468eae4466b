#include "harness/engine/shrink/shrink.h"

#include <ATen/ATen.h>

#include <bit>

#include "harness/engine/check/check.h"
#include "harness/engine/check/silence.h"
#include "harness/engine/device/device.h"
#include "harness/engine/mutators/mutation.h"
#include "harness/engine/mutators/roles.h"
#include "harness/engine/shrink/search.h"

namespace mpsgate::engine {
namespace {

using shrinking::Dial;
using shrinking::Search;

constexpr std::int64_t kAllTriedUpTo = 9;
constexpr std::int64_t kMostSpelledOut = 32;
constexpr std::int64_t kManyElements = 1 << 17;

// What takes each of these may change the rest, so they are listed afresh.
template <typename List, typename Take>
bool take_each(Search& search, List list, Take take) {
  bool progress = false;
  auto items = list(search.subject());
  for (std::size_t i = 0; i < items.size() && !search.stopped(); ++i) {
    if (take(items[i])) {
      progress = true;
      items = list(search.subject());
    }
  }
  return progress;
}

// The small numbers, and then those around each power of two.
std::int64_t next_guess(std::int64_t guess) {
  auto bits = static_cast<std::uint64_t>(guess - 1);
  return guess >= kAllTriedUpTo && std::has_single_bit(bits)
      ? 2 * (guess - 1) - 1
      : guess + 1;
}

// Climbs from below, because a pass is cheap and a crash costs a worker.
bool turn_down(Search& search, const Dial& dial) {
  auto answer = [&](std::int64_t value) { return search.ask(dial.set(value)); };
  auto unclear = [&](std::int64_t value) {
    return answer(value) == Answer::kUnclear;
  };
  if (dial.value < 2 ||
      (dial.value > 2 && unclear(1) && unclear(2) && unclear(dial.value / 2) &&
       unclear(dial.value - 1))) {
    return false;
  }
  std::int64_t low = 0;
  std::int64_t high = dial.value;
  for (std::int64_t guess = 1; guess < high; guess = next_guess(guess)) {
    (answer(guess) == Answer::kFails ? high : low) = guess;
  }
  while (high - low > 1) {
    auto middle = low + (high - low) / 2;
    (answer(middle) == Answer::kFails ? high : low) = middle;
  }
  return search.take(dial.set(high));
}

bool turn_dials_down(Search& search) {
  return take_each(search, shrinking::dials_of, [&](const Dial& dial) {
    return turn_down(search, dial);
  });
}

bool shrink_once(Search& search) {
  auto take_move = [&](const shrinking::Move& move) {
    return search.take(move.edit);
  };
  bool progress = false;
  for (auto stage : shrinking::kStages) {
    progress = take_each(search, stage, take_move) || progress;
  }
  progress = take_each(search, shrinking::sample_moves, take_move) || progress;
  return turn_dials_down(search) || progress;
}

// The same call, with an id that lists only the values that it uses.
Call trimmed(Call call) {
  for (Operand* operand : operands_of(call)) {
    auto count = c10::multiply_integers(operand->sizes);
    if (Values& values = operand->values;
        values.pattern == Pattern::kGiven && count <= kMostSpelledOut) {
      values.data = values.data.slice(0, 0, count);
      values.label.clear();
    }
  }
  if (call.earlier) {
    call.earlier = std::make_shared<const Call>(trimmed(*call.earlier));
  }
  return call;
}

} // namespace

Shrunk shrink(
    const Call& call,
    const Target& target,
    const Predicate& predicate,
    std::uint64_t seed) {
  Silence silence;
  Search search(call, target, predicate, seed);
  // Otherwise sizes come last, so that values and layouts are plain by then.
  if (most_elements_of(call) > kManyElements) {
    turn_dials_down(search);
  }
  while (shrink_once(search)) {
  }
  return {trimmed(search.subject().call), shrinking::needs_of(search)};
}

ShrunkFailure shrink_here(
    const Call& call,
    const Outcome& failure,
    const Target& target,
    const Context& context,
    std::chrono::duration<double> limit) {
  auto end = std::chrono::steady_clock::now() + limit;
  // A call that both sides refuse would read as a pass.
  Context strict = context;
  strict.send_invalid_calls = !probe(call, target);
  auto run = [&](const Call& candidate) {
    return run_guarded(
        [&](const Context& given) { return check(candidate, target, given); },
        strict);
  };
  auto predicate = [&](const Call& candidate) {
    return std::chrono::steady_clock::now() < end
        ? answer_for(failure, run(candidate))
        : Answer::kStop;
  };
  auto shrunk = shrink(call, target, predicate, context.seed);
  auto outcome = run(shrunk.call);
  if (answer_for(failure, outcome) != Answer::kFails) {
    return {{call, {}}, failure};
  }
  return {std::move(shrunk), std::move(outcome)};
}

} // namespace mpsgate::engine
