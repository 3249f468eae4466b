#include "harness/engine/check/batch.h"

#include <ATen/ATen.h>

#include "harness/engine/check/errors.h"
#include "harness/engine/check/lacks.h"
#include "harness/engine/device/device.h"

namespace mpsgate::engine {
namespace {

// Beyond this, a call's own work outweighs the wait for it.
constexpr std::int64_t kMostCallBytes = 256 << 10;
constexpr std::int64_t kMostBatchBytes = 4 << 20;

// The others are about transfers, waits or the state that one call leaves.
bool suits_a_batch(const Call& call, const Target& target) {
  double bytes = 0;
  for (const Operand* operand : operands_of(call)) {
    bytes += static_cast<double>(c10::elementSize(operand->dtype)) *
        static_cast<double>(c10::multiply_integers(operand->sizes));
  }
  return bytes <= kMostCallBytes && call.history == History::kNone &&
      !call.earlier && !target.traits.random && !has_host_operand(call) &&
      !plain_argument(call, "device").isDevice();
}

Tensors uploads_of(const Trial& trial) {
  Tensors images = trial.images();
  for (const Prepared& gradient : trial.incoming()) {
    images.push_back(gradient.image);
  }
  return images;
}

Tensors downloads_of(const CaseCheck& check) {
  Tensors tensors = check.trial().images();
  for (const Result& result : check.expected().results) {
    tensors.push_back(result.value);
  }
  return tensors;
}

std::int64_t bytes_in(const Tensors& tensors) {
  std::int64_t bytes = 0;
  for (const auto& tensor : tensors) {
    bytes += tensor.defined() ? tensor.numel() * tensor.element_size() : 0;
  }
  return bytes;
}

} // namespace

void Batch::add(std::size_t key, const Call& call, const Target& target) {
  if (!suits_a_batch(call, target) || withheld(call, context_)) {
    return;
  }
  Entry entry;
  try {
    entry.check = std::make_unique<CaseCheck>(call, target, context_);
    entry.staged = entry.check->cpu_computes();
  } catch (const std::exception&) {
    return; // it is malformed, which its own run will say
  }
  auto downloads = downloads_of(*entry.check);
  bytes_ += bytes_in(downloads);
  entry.staged &= bytes_in(downloads) <= 2 * kMostCallBytes;
  if (entry.staged) {
    for (const auto& image : uploads_of(entry.check->trial())) {
      staging_.add_upload(image);
    }
    for (const auto& tensor : downloads) {
      staging_.add_download(tensor);
    }
  }
  entries_.emplace(key, std::move(entry));
}

bool Batch::full() const {
  return bytes_ >= kMostBatchBytes;
}

Objection Batch::launch_one(Entry& entry) {
  const Trial& trial = entry.check->trial();
  auto fallbacks = cpu_fallbacks();
  try {
    Launch launch = trial.place(context_.device, &staging_);
    trial.launch(launch, context_.device);
    entry.seen = trial.read_back(launch);
  } catch (const std::exception& error) {
    if (auto outcome = entry.check->judge_error(error);
        outcome.verdict == Verdict::kFail) {
      return outcome;
    }
  }
  // A plain run gives the verdict on a refusal, and on torch's CPU fallback.
  if (cpu_fallbacks() != fallbacks) {
    entry.seen.reset();
  }
  return std::nullopt;
}

Objection Batch::guarded(const std::function<Objection()>& work) {
  Objection error;
  try {
    context_.enter(Phase::kDevice);
    error = work();
  } catch (const std::exception& raised) {
    error = device_raised(raised);
  }
  // An error that lasts is the device's, though it breaks the copies too.
  copies_failed_ =
      error && device_works(context_.device) &&
      !std::ranges::all_of(entries_, [&](const auto& item) {
        return !item.second.staged || copies_work_for(*item.second.check);
      });
  return copies_failed_ ? std::nullopt : error;
}

Objection Batch::launch(const std::function<void()>& step) {
  return guarded([&]() -> Objection {
    staging_.send();
    for (auto& [key, entry] : entries_) {
      step();
      if (auto error = entry.staged ? launch_one(entry) : std::nullopt) {
        return error;
      }
    }
    start_queued_work(context_.device);
    return std::nullopt;
  });
}

Objection Batch::collect() {
  return copies_failed_ ? std::nullopt : guarded([&]() -> Objection {
    staging_.receive();
    return std::nullopt;
  });
}

bool Batch::copies_work_for(const CaseCheck& check) {
  return survive_staging(uploads_of(check.trial()), context_.device) &&
      survive_staging(downloads_of(check), context_.device);
}

Outcome Batch::judge(std::size_t key) {
  Entry entry = std::move(entries_.extract(key).mapped());
  if (!entry.seen || copies_failed_) {
    return entry.check->run();
  }
  auto batched = entry.check->judge(*entry.seen);
  if (!batched || batched->verdict != Verdict::kFail) {
    return batched.value_or(Outcome::pass());
  }
  auto plain = entry.check->run();
  if (plain.verdict == Verdict::kFail) {
    return plain;
  }
  if (!copies_work_for(*entry.check)) {
    copies_failed_ = true;
    return plain;
  }
  batched->finding.value().only_in_batch = true;
  return *batched;
}

} // namespace mpsgate::engine
