#include "harness/engine/check/check.h"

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

std::vector<Observation> repeated(const Trial& trial, c10::Device device) {
  std::vector<Launch> launches(kRepeats);
  for (Launch& launch : launches) {
    launch = trial.place(device);
  }
  for (Launch& launch : launches) {
    trial.launch(launch, device);
  }
  std::vector<Observation> seen;
  seen.reserve(launches.size());
  for (const Launch& launch : launches) {
    seen.push_back(trial.read_back(launch));
  }
  return seen;
}

// The operands get their values from device work just before the call, and lose
// them just after it, so the op must run in its place in the queue.
Observation
chained(const Trial& trial, const Observation& expected, c10::Device device) {
  Launch launch = trial.place(device);
  auto for_each_buffer = [&](auto action) {
    at::AutoDispatchBelowADInplaceOrView plumbing;
    for (std::size_t i = 0; i < launch.buffers.size(); ++i) {
      if (launch.buffers[i].defined() && !launch.buffers[i].is_cpu()) {
        action(i, launch.buffers[i]);
      }
    }
  };
  for_each_buffer([](std::size_t, const at::Tensor& buffer) {
    auto saved = buffer.clone();
    buffer.zero_().copy_(saved);
  });
  trial.launch(launch, device);
  Tensors saved(launch.buffers.size());
  for_each_buffer([&](std::size_t i, const at::Tensor& buffer) {
    if (std::ranges::none_of(expected.results, [&](const Result& result) {
          return result.shares == i;
        })) {
      saved[i] = buffer.clone();
      buffer.zero_();
    }
  });
  for_each_buffer([&](std::size_t i, const at::Tensor& buffer) {
    if (saved[i].defined()) {
      buffer.copy_(saved[i]);
    }
  });
  return trial.read_back(launch);
}

Observation with_dirty_allocator(
    const Trial& trial,
    const Observation& expected,
    c10::Device device) {
  at::empty({kLargeBlock}, at::TensorOptions(device).dtype(at::kByte));
  Launch launch = trial.place(device);
  poison_free_blocks(trial.images(), device);
  poison_free_blocks(values_of(expected), device);
  trial.launch(launch, device);
  return trial.read_back(launch);
}

std::vector<Observation> from_threads(const Trial& trial, c10::Device device) {
  at::ThreadLocalState state;
  std::atomic<int> waiting = kThreads;
  std::mutex set_up;
  std::vector<std::future<std::vector<Observation>>> threads(kThreads);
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
      return repeated(trial, device);
    });
  }
  std::vector<Observation> seen;
  for (auto& thread : threads) {
    std::ranges::move(thread.get(), std::back_inserter(seen));
  }
  return seen;
}

Observation with_source_freed(const Trial& trial, c10::Device device) {
  Launch launch = trial.place(device);
  trial.launch(launch, device);
  Tensors squatters;
  for (std::size_t i = 0; i < launch.buffers.size(); ++i) {
    auto& buffer = launch.buffers[i];
    if (buffer.defined() && buffer.is_cpu() && !device.is_cpu() &&
        !trial.written()[i]) {
      auto count = buffer.numel();
      auto dtype = buffer.scalar_type();
      buffer.reset();
      launch.operands[i].reset();
      for (int copies = 0; copies < 4; ++copies) {
        squatters.push_back(poisoned(count, dtype));
      }
    }
  }
  return trial.read_back(launch);
}

} // namespace

void poison_free_blocks(const Tensors& like, c10::Device device) {
  Tensors blocks;
  for (const auto& tensor : like) {
    for (int copies = 0; tensor.defined() && copies < 3; ++copies) {
      auto bytes = static_cast<std::int64_t>(tensor.nbytes());
      blocks.push_back(
          at::full({bytes}, 0xff, at::TensorOptions(device).dtype(at::kByte)));
    }
  }
}

std::vector<Observation> run_with_history(
    const Trial& trial,
    const Observation& expected,
    c10::Device device) {
  std::vector<Observation> seen;
  switch (trial.call().history) {
    case History::kRepeated:
      return repeated(trial, device);
    case History::kThreads:
      return from_threads(trial, device);
    case History::kChained:
      seen.push_back(chained(trial, expected, device));
      break;
    case History::kDirtyAllocator:
      seen.push_back(with_dirty_allocator(trial, expected, device));
      break;
    case History::kSourceFreed:
      seen.push_back(with_source_freed(trial, device));
      break;
    case History::kNone:
    case History::kLeak:
      seen.push_back(trial.run(device));
      break;
  }
  return seen;
}

} // namespace mpsgate::engine
