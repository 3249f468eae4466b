#pragma once

#include <map>
#include <memory>

#include "harness/engine/check/case_check.h"
#include "harness/engine/check/staging.h"

namespace mpsgate::engine {

// Small calls that share one upload and one read-back, since on a GPU each wait
// costs more than such a call. Each is still judged on its own. Call the
// members in the order given. A key is any number by which the caller knows a
// call.
class Batch {
 public:
  explicit Batch(const Context& context)
      : context_(context), staging_(context.device) {}

  // Runs the CPU's side, if the call can be part of a batch.
  void add(std::size_t key, const Call& call, const Target& target);
  bool empty() const {
    return entries_.empty();
  }
  bool full() const;

  // Queues the device's side of every call, with `step` before each. Both give
  // the error that the device raised, which may be from any call so far.
  Objection launch(const std::function<void()>& step);
  Objection collect();

  bool has(std::size_t key) const {
    return entries_.contains(key);
  }
  Outcome judge(std::size_t key);

  // Whether the device's own copies spoiled something. No call is blamed then:
  // each is run in the plain way, and the copies have cases of their own.
  bool copies_failed() const {
    return copies_failed_;
  }

 private:
  struct Entry {
    std::unique_ptr<CaseCheck> check;
    bool staged = false;
    std::optional<Observation> seen;
  };

  Objection launch_one(Entry& entry);
  Objection guarded(const std::function<Objection()>& work);
  bool copies_work_for(const CaseCheck& check);

  const Context& context_;
  Staging staging_;
  std::map<std::size_t, Entry> entries_;
  std::int64_t bytes_ = 0;
  bool copies_failed_ = false;
};

} // namespace mpsgate::engine
