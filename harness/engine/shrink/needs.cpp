#include <ATen/ATen.h>
#include <fmt/format.h>

#include <set>

#include "harness/core/text.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/shrink/search.h"

namespace mpsgate::engine::shrinking {
namespace {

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
  // Each try that fails can cost a worker, so two stand for all the rest.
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
  auto dials = dials_of(search.subject());
  // The fewest sizes first, and among those the first operand's.
  std::ranges::stable_sort(
      dials, {}, [](const Dial& dial) { return dial.places.size(); });
  for (const Dial& dial : dials) {
    auto passes = [&](std::int64_t step) {
      return search.ask(dial.set(dial.value + step)) == Answer::kPasses;
    };
    auto is_covered = [&](const std::string& place) {
      return covered.contains(dial.noun + place);
    };
    if (dial.value <= 2 || std::ranges::any_of(dial.places, is_covered) ||
        !passes(-1)) {
      continue;
    }
    for (const auto& place : dial.places) {
      covered.insert(dial.noun + place);
    }
    std::int64_t step = 1;
    while (step <= kLookAhead && !passes(step)) {
      ++step;
    }
    found.push_back(
        step > kLookAhead
            ? fmt::format(
                  "from {} {} on{}", dial.noun, with_commas(dial.value),
                  dial.places[0])
            : fmt::format(
                  "at {} {}{} (not {} or {})", dial.noun,
                  with_commas(dial.value), dial.places[0],
                  with_commas(dial.value - 1), with_commas(dial.value + step)));
  }
  return found;
}

} // namespace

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

} // namespace mpsgate::engine::shrinking
