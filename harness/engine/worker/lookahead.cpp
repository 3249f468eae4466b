#include "harness/engine/worker/lookahead.h"

#include "harness/engine/device/device.h"

namespace mpsgate::engine {
namespace {

constexpr std::size_t kMostCasesPerBatch = 128;

} // namespace

std::unique_ptr<Batch> Lookahead::gather() {
  auto batch = std::make_unique<Batch>(context_);
  auto end = std::min(gathered_ + kMostCasesPerBatch, cases_.size());
  while (gathered_ < end && !batch->full()) {
    const Case& one = *cases_[gathered_++];
    if (in_batches_ && one.call && one.hazard == Hazard::kNone && !gave_up_) {
      step_(gathered_);
      batch->add(gathered_ - 1, *one.call, *one.target);
    }
  }
  return batch;
}

Objection Lookahead::reach(std::size_t position) {
  if (position < current_end_) {
    return std::nullopt;
  }
  current_ = next_ ? std::move(next_) : gather();
  current_end_ = gathered_;
  if (current_->empty()) {
    return std::nullopt;
  }
  step_(gathered_);
  if (auto error = current_->launch([&] { step_(gathered_); })) {
    return error;
  }
  next_ = gather();
  return current_->collect();
}

Outcome Lookahead::run(std::size_t position) {
  if (!current_->has(position)) {
    return run_case(*cases_[position], context_);
  }
  auto outcome = run_guarded(
      [&](const Context&) { return current_->judge(position); }, context_);
  gave_up_ |= current_->copies_failed();
  return outcome;
}

} // namespace mpsgate::engine
