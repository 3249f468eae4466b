#include "harness/engine/shrink/search.h"

#include "harness/engine/calls/case_id.h"

namespace mpsgate::engine::shrinking {
namespace {

// Ends a search whatever its predicate does.
constexpr std::size_t kMostCandidates = 20'000;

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

} // namespace

Search::Search(
    Call call,
    const Target& target,
    Predicate test,
    std::uint64_t seed)
    : call_(std::move(call)),
      target_(target),
      test_(std::move(test)),
      seed_(seed),
      answers_{{to_id(call_), Answer::kFails}},
      taken_{to_id(call_)} {}

Answer Search::run(const Call& candidate) {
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

Answer Search::ask(const Mutation& edit, Call& candidate) {
  candidate = call_;
  apply(edit, candidate);
  // Two calls that collide in a cache must stay alike.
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

Answer Search::ask(const Mutation& edit) {
  Call candidate;
  return ask(edit, candidate);
}

bool Search::take(const Mutation& edit) {
  Call candidate;
  if (ask(edit, candidate) != Answer::kFails ||
      !taken_.insert(to_id(candidate)).second) {
    return false;
  }
  call_ = std::move(candidate);
  return true;
}

} // namespace mpsgate::engine::shrinking
