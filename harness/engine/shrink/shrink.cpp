#include "harness/engine/shrink/shrink.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <bit>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "harness/core/text.h"
#include "harness/engine/calls/case_id.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/check/check.h"
#include "harness/engine/check/reference.h"
#include "harness/engine/device/device.h"
#include "harness/engine/mutators/mutation.h"
#include "harness/engine/shrink/moves.h"

namespace mpsgate::engine {
namespace shrinking {
namespace {

// Ends a search whatever its predicate does.
constexpr std::size_t kMostCandidates = 20'000;
constexpr std::int64_t kAllTriedUpTo = 9;
constexpr std::int64_t kMostTrimmed = 32;
constexpr std::int64_t kManyElements = 1 << 17;

void apply(const Mutation& edit, Call& call) {
  edit(call);
  auto operands = operands_of(call);
  for (Operand* operand : operands) {
    if (operand->same_as) {
      operand->dtype = operands.at(*operand->same_as)->dtype;
      operand->sizes = operands.at(*operand->same_as)->sizes;
    }
  }
}

// The smallest failing call so far. No candidate is run twice.
class Search {
 public:
  Search(Call call, const Target& target, Predicate test, std::uint64_t seed)
      : call_(std::move(call)),
        target_(target),
        test_(std::move(test)),
        seed_(seed),
        answers_{{to_id(call_), Answer::kFails}},
        taken_{to_id(call_)} {}

  // What becomes of the call after this edit; kFails if it changes nothing.
  Answer ask(const Mutation& edit) {
    Call candidate;
    return ask(edit, candidate);
  }

  // Keeps the edit if the call still fails, and has not been here before.
  bool take(const Mutation& edit) {
    Call candidate;
    if (ask(edit, candidate) != Answer::kFails ||
        !taken_.insert(to_id(candidate)).second) {
      return false;
    }
    call_ = std::move(candidate);
    return true;
  }

  Subject subject() const {
    return {call_, target_, seed_};
  }
  bool stopped() const {
    return stopped_;
  }

 private:
  Answer run(const Call& candidate) {
    auto id = to_id(candidate);
    if (auto known = answers_.find(id); known != answers_.end()) {
      return known->second;
    }
    auto answer = stopped_ || answers_.size() == kMostCandidates
        ? Answer::kStop
        : test_(candidate);
    stopped_ = answer == Answer::kStop;
    return answers_[id] = answer;
  }

  Answer ask(const Mutation& edit, Call& candidate) {
    candidate = call_;
    apply(edit, candidate);
    // Two calls of one op may fail because they share a cache key, so try the
    // edit on both.
    if (candidate.earlier && candidate.earlier->op == candidate.op) {
      Call earlier = *candidate.earlier;
      apply(edit, earlier);
      Call both = candidate;
      both.earlier = std::make_shared<const Call>(std::move(earlier));
      if (run(both) == Answer::kFails) {
        candidate = std::move(both);
      }
    }
    return run(candidate);
  }

  Call call_;
  const Target& target_;
  Predicate test_;
  std::uint64_t seed_;
  std::unordered_map<std::string, Answer> answers_; // by id
  std::unordered_set<std::string> taken_;
  bool stopped_ = false;
};

// In the order in which they are tried.
constexpr std::array kStages{setting_moves,  value_moves, layout_moves,
                             argument_moves, dtype_moves, rank_moves};

// Tries each item of `list`. Taking one changes the call, so the list is then
// made again.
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

// 1 to 9, and then 15, 16, 17, 31, 32, 33 and so on.
std::int64_t next_guess(std::int64_t guess) {
  auto bits = static_cast<std::uint64_t>(guess - 1);
  return guess >= kAllTriedUpTo && std::has_single_bit(bits)
      ? 2 * (guess - 1) - 1
      : guess + 1;
}

// Climbs from below, because a pass is cheap and a crash costs a worker.
bool lower(Search& search, const Quantity& quantity) {
  auto answer = [&](std::int64_t value) {
    return search.ask(quantity.set(value));
  };
  auto unclear = [&](std::int64_t value) {
    return answer(value) == Answer::kUnclear;
  };
  if (quantity.value < 2 ||
      (quantity.value > 2 && unclear(1) && unclear(2) &&
       unclear(quantity.value / 2) && unclear(quantity.value - 1))) {
    return false;
  }
  std::int64_t low = 0;
  std::int64_t high = quantity.value;
  for (std::int64_t guess = 1; guess < high; guess = next_guess(guess)) {
    (answer(guess) == Answer::kFails ? high : low) = guess;
  }
  while (high - low > 1) {
    auto middle = low + (high - low) / 2;
    (answer(middle) == Answer::kFails ? high : low) = middle;
  }
  return search.take(quantity.set(high));
}

bool lower_quantities(Search& search) {
  return take_each(search, quantities_of, [&](const Quantity& quantity) {
    return lower(search, quantity);
  });
}

bool shrink_once(Search& search) {
  auto take_move = [&](const Move& move) { return search.take(move.edit); };
  bool progress = false;
  for (auto stage : kStages) {
    progress = take_each(search, stage, take_move) || progress;
  }
  progress = take_each(search, sample_moves, take_move) || progress;
  return lower_quantities(search) || progress;
}

// The same call, with an id that lists only the values that it uses.
Call trimmed(Call call) {
  for (Operand* operand : operands_of(call)) {
    auto count = c10::multiply_integers(operand->sizes);
    if (Values& values = operand->values;
        values.pattern == Pattern::kGiven && count <= kMostTrimmed) {
      values.data = values.data.slice(0, 0, count);
      values.label.clear();
    }
  }
  if (call.earlier) {
    call.earlier = std::make_shared<const Call>(trimmed(*call.earlier));
  }
  return call;
}

using Words = std::vector<std::string>;

// "a, b and c"
std::string joined(const Words& words, std::string_view last) {
  std::string text;
  for (std::size_t i = 0; i < words.size(); ++i) {
    text.append(i == 0 ? "" : i + 1 == words.size() ? last : ", ");
    text.append(words[i]);
  }
  return text;
}

bool is_whole(const Operand* operand) {
  const auto& data = operand->values.data;
  if (!is_inexact(operand->dtype) || operand->same_as) {
    return true;
  }
  if (operand->values.pattern != Pattern::kGiven) {
    return false;
  }
  auto real = at::real(data).to(at::kDouble);
  return (real.frac() == 0).all().item<bool>();
}

std::string dtype_need(Search& search) {
  auto subject = search.subject();
  auto own = main_dtype(subject.call);
  // A NaN or a fraction that is lost on the way says nothing of the dtype.
  bool whole = std::ranges::all_of(operands_of(subject.call), is_whole);
  auto ask = [&](at::ScalarType dtype) {
    return is_inexact(dtype) || whole
        ? search.ask(retype(dtype, subject.target.traits))
        : Answer::kUnclear;
  };
  // Each try can crash a worker. So float32 is blamed on no dtype unless int64
  // or float16 passes.
  if (!own ||
      (own == at::kFloat && ask(at::kLong) != Answer::kPasses &&
       ask(at::kHalf) != Answer::kPasses)) {
    return {};
  }
  Words failing{std::string(long_name(*own))};
  Words passing;
  for (auto dtype : kMpsDtypes) {
    auto answer = dtype == own ? Answer::kUnclear : ask(dtype);
    if (answer == Answer::kFails || answer == Answer::kPasses) {
      (answer == Answer::kFails ? failing : passing)
          .emplace_back(long_name(dtype));
    }
  }
  std::ranges::sort(failing);
  if (passing.empty()) {
    return {};
  }
  return failing.size() <= passing.size() + 2
      ? "the dtype is " + joined(failing, " or ")
      : "the dtype is not " + joined(passing, " or ");
}

// Most bugs need two elements to show, so a size of 2 is not worth a word.
Words thresholds(Search& search) {
  constexpr std::int64_t kLookAhead = 3; // tells a threshold from a remainder
  Words found;
  std::set<std::string> covered;
  auto quantities = quantities_of(search.subject());
  // The fewest sizes first, and among those the first operand's.
  std::ranges::stable_sort(quantities, {}, [](const Quantity& quantity) {
    return quantity.places.size();
  });
  for (const Quantity& quantity : quantities) {
    auto passes = [&](std::int64_t step) {
      return search.ask(quantity.set(quantity.value + step)) == Answer::kPasses;
    };
    auto is_covered = [&](const std::string& place) {
      return covered.contains(quantity.noun + place);
    };
    if (quantity.value <= 2 ||
        std::ranges::any_of(quantity.places, is_covered) || !passes(-1)) {
      continue;
    }
    for (const auto& place : quantity.places) {
      covered.insert(quantity.noun + place);
    }
    std::int64_t step = 1;
    while (step <= kLookAhead && !passes(step)) {
      ++step;
    }
    found.push_back(
        step > kLookAhead ? fmt::format(
                                "from {} {} on{}", quantity.noun,
                                with_commas(quantity.value), quantity.places[0])
                          : fmt::format(
                                "at {} {}{} (not {} or {})", quantity.noun,
                                with_commas(quantity.value), quantity.places[0],
                                with_commas(quantity.value - 1),
                                with_commas(quantity.value + step)));
  }
  return found;
}

// For a search that can go no further; see Shrunk::needs.
std::string needs_of(Search& search) {
  Words conditions;
  for (auto stage : kStages) {
    for (const Move& move : stage(search.subject())) {
      if (!move.need.empty() &&
          std::ranges::count(conditions, move.need) == 0 &&
          search.ask(move.edit) == Answer::kPasses) {
        conditions.push_back(move.need);
      }
    }
  }
  if (auto need = dtype_need(search); !need.empty()) {
    conditions.push_back(need);
  }
  auto parts = thresholds(search);
  if (!conditions.empty()) {
    parts.insert(parts.begin(), "only when " + joined(conditions, " and "));
  }
  return search.stopped() ? "" : joined(parts, ", ");
}

} // namespace
} // namespace shrinking

Shrunk shrink(
    const Call& call,
    const Target& target,
    const Predicate& predicate,
    std::uint64_t seed) {
  using namespace shrinking;
  Silence silence;
  Search search(call, target, predicate, seed);
  // Otherwise sizes come last, so that values and layouts are plain by then.
  if (most_elements_of(call) > kManyElements) {
    lower_quantities(search);
  }
  while (shrink_once(search)) {
  }
  return {trimmed(search.subject().call), needs_of(search)};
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
