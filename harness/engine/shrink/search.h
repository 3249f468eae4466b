#pragma once

#include <unordered_map>
#include <unordered_set>

#include "harness/engine/shrink/moves.h"
#include "harness/engine/shrink/shrink.h"

namespace mpsgate::engine::shrinking {

// The smallest failing call so far. No candidate is run twice.
class Search {
 public:
  Search(Call call, const Target& target, Predicate test, std::uint64_t seed);

  // What becomes of the call after this edit; kFails if it changes nothing.
  Answer ask(const Mutation& edit);

  // Keeps the edit if the call still fails, and has not been here before.
  bool take(const Mutation& edit);

  Subject subject() const {
    return {call_, target_, seed_};
  }
  bool stopped() const {
    return stopped_;
  }

 private:
  Answer ask(const Mutation& edit, Call& candidate);
  Answer run(const Call& candidate);

  Call call_;
  const Target& target_;
  Predicate test_;
  std::uint64_t seed_;
  std::unordered_map<std::string, Answer> answers_; // by id
  std::unordered_set<std::string> taken_;
  bool stopped_ = false;
};

// In the order in which they are tried.
inline constexpr std::array kStages{setting_moves,  value_moves, layout_moves,
                                    argument_moves, dtype_moves, rank_moves};

// For a search that can go no further; see Shrunk::needs.
std::string needs_of(Search& search);

} // namespace mpsgate::engine::shrinking
