#include "harness/engine/check/history.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <ATen/ThreadLocalState.h>

#include <atomic>
#include <future>
#include <thread>

#include "oracles/oracles.h"

namespace mpsgate::engine {
namespace {

constexpr int kRepeats = 4;
constexpr int kThreads = 3;
// Caching allocators split a block this large. From 10 MiB on, torch's MPS
// allocator would take a heap of 1 GiB for it.
constexpr std::int64_t kLargeBlock = std::int64_t{8} << 20;

// Three of each, since an op may allocate temporaries of the same size first.
std::vector<std::int64_t> blocks_like(const Tensors& tensors) {
  std::vector<std::int64_t> bytes;
  for (const auto& tensor : tensors) {
    if (tensor.defined()) {
      bytes.insert(bytes.end(), 3, static_cast<std::int64_t>(tensor.nbytes()));
    }
  }
  return bytes;
}

void poison_blocks(const std::vector<std::int64_t>& bytes, c10::Device device) {
  Tensors blocks;
  for (auto size : bytes) {
    blocks.push_back(
        at::full({size}, 0xff, at::TensorOptions(device).dtype(at::kByte)));
  }
}

// One call on its way through a timeline.
struct CallInFlight {
  Launch launch;
  std::vector<std::pair<at::Tensor, at::Tensor>> wiped; // with the old values
  Tensors squatters; // in the memory of freed operands

  void
  take(const Timeline::Step& step, const Trial& trial, c10::Device device) {
    using enum Timeline::Action;
    if (step.action == kPlace) {
      launch = trial.place(device);
    } else if (step.action == kCall) {
      trial.launch(launch, device);
    } else if (step.action == kFreeBlock) {
      at::empty(step.bytes, at::TensorOptions(device).dtype(at::kByte));
    } else if (step.action == kPoisonBlocks) {
      poison_blocks(step.bytes, device);
    } else if (device.is_cpu()) {
      // The CPU has no queue, so no operand is in use after the call.
    } else if (step.action == kFree) {
      const auto& image = trial.operands()[step.operand].image;
      launch.buffers[step.operand].reset();
      launch.operands[step.operand].reset();
      for (int i = 0; i < Timeline::kBlocksPerFree; ++i) {
        squatters.push_back(poisoned(image.numel(), image.scalar_type()));
      }
    } else {
      at::AutoDispatchBelowADInplaceOrView plumbing;
      const auto& buffer = launch.buffers[step.operand];
      wiped.emplace_back(buffer, buffer.clone());
      buffer.zero_();
      if (step.action == kRefill) {
        restore();
      }
    }
  }

  void restore() {
    at::AutoDispatchBelowADInplaceOrView plumbing;
    for (const auto& [buffer, values] : std::exchange(wiped, {})) {
      buffer.copy_(values);
    }
  }
};

std::vector<Observation> run_in_this_thread(
    const Timeline& timeline,
    const Trial& trial,
    c10::Device device) {
  std::vector<CallInFlight> calls(timeline.repeats);
  for (const auto& step : timeline.steps) {
    for (auto& call : calls) {
      call.take(step, trial, device);
    }
  }
  std::vector<Observation> seen;
  for (auto& call : calls) {
    call.restore(); // or the memory oracle would blame the op for a wipe
    seen.push_back(trial.read_back(call.launch));
  }
  return seen;
}

} // namespace

Timeline timeline_of(const Trial& trial, const Observation& expected) {
  using enum Timeline::Action;
  Timeline timeline;
  auto& steps = timeline.steps;
  auto history = trial.call().history;
  if (history == History::kRepeated || history == History::kThreads) {
    timeline.repeats = kRepeats;
    timeline.threads = history == History::kThreads ? kThreads : 1;
  } else if (history == History::kDirtyAllocator) {
    steps = {
        {.action = kFreeBlock, .bytes = {kLargeBlock}},
        {kPlace},
        {.action = kPoisonBlocks, .bytes = blocks_like(trial.images())},
        {.action = kPoisonBlocks, .bytes = blocks_like(values_of(expected))},
        {kCall}};
  }
  for (std::size_t i = 0; i < trial.operands().size(); ++i) {
    const Operand& recipe = *trial.operands()[i].recipe;
    bool on_device = recipe.place == Place::kDevice;
    if (recipe.same_as) {
      continue;
    }
    // The operand has its values only from just before the call to just after
    // it, so the op must run in its place in the queue.
    if (history == History::kChained && on_device) {
      steps.insert(
          std::ranges::find(steps, kCall, &Timeline::Step::action),
          {kRefill, i});
      if (std::ranges::count(
              expected.results, std::optional(i), &Result::shares) == 0) {
        steps.push_back({kWipe, i});
      }
    }
    if (history == History::kSourceFreed && !on_device && !trial.written()[i]) {
      steps.push_back({kFree, i});
    }
  }
  return timeline;
}

std::vector<Observation>
run_timeline(const Timeline& timeline, const Trial& trial, c10::Device device) {
  if (timeline.threads == 1) {
    return run_in_this_thread(timeline, trial, device);
  }
  at::ThreadLocalState state;
  std::atomic<int> waiting = timeline.threads;
  std::mutex set_up;
  std::vector<std::future<std::vector<Observation>>> threads(timeline.threads);
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      {
        // torch's own set-up for a new thread is not what is being checked.
        std::scoped_lock one_at_a_time(set_up);
        at::get_num_threads();
      }
      for (--waiting; waiting > 0;) {
        std::this_thread::yield();
      }
      at::ThreadLocalStateGuard inherit(state);
      return run_in_this_thread(timeline, trial, device);
    });
  }
  std::vector<Observation> seen;
  for (auto& thread : threads) {
    std::ranges::move(thread.get(), std::back_inserter(seen));
  }
  return seen;
}

void poison_free_blocks(const Tensors& like, c10::Device device) {
  poison_blocks(blocks_like(like), device);
}

} // namespace mpsgate::engine
