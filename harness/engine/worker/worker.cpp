#include "harness/engine/worker/worker.h"

#include <c10/util/Exception.h>
#include <dlfcn.h>
#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <fstream>

#include "fixtures/faults/faults.h"
#include "harness/engine/calls/case_id.h"
#include "harness/engine/device/device.h"
#include "harness/engine/device/platform.h"
#include "harness/engine/shrink/script.h"
#include "harness/engine/shrink/shrink.h"
#include "harness/engine/shrink/source.h"
#include "harness/engine/worker/channel.h"
#include "harness/engine/worker/listing.h"
#include "harness/engine/worker/lookahead.h"

namespace mpsgate::engine {
namespace {

// MPSGraph's cache grows with every new shape, and only a new process frees it.
constexpr std::int64_t kMostGrowthBytes = 768 << 20;
constexpr std::chrono::milliseconds kMemoryInterval{5};

// Crashes are routine here, and where memory runs out a worker should go first.
void make_expendable() {
  rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  silence_crash_reporter();
  std::setvbuf(stdout, nullptr, _IONBF, 0);
#ifdef __linux__
  std::ofstream("/proc/self/oom_score_adj") << 1000;
#endif
}

// A library that records coverage, as in benchmarks/real_backend, learns whose
// cases come next by defining this function.
void announce(const std::string& op) {
  static auto* const listener = reinterpret_cast<void (*)(const char*)>(
      dlsym(RTLD_DEFAULT, "mpsgate_cases_begin"));
  if (listener != nullptr) {
    listener(op.c_str());
  }
}

std::vector<std::string> answer(const Ask& request) {
  switch (request.question) {
    case Question::kGroups:
      return suite_named(request.suite).groups();
    case Question::kOps:
      return list_ops(suite_named(request.suite));
    case Question::kDescription:
      return {suite_named(request.suite).describe()};
    case Question::kFaults:
      return {mpsgate_faults_list()};
  }
  return {};
}

class Server {
 public:
  [[noreturn]] void serve() {
    while (true) {
      auto request = channel_.receive();
      try {
        std::visit([this](const auto& known) { handle(known); }, request);
      } catch (const c10::Error& error) {
        channel_.send(Refused{error.what_without_backtrace()});
      } catch (const std::exception& error) {
        channel_.send(Refused{error.what()});
      }
    }
  }

 private:
  void handle(const Setup& setup) {
    setup_ = setup;
    load_libraries(setup.libraries);
    Loaded loaded;
    for (const auto& suite : all_suites()) {
      loaded.suites.push_back(
          {suite.name, suite.summary, suite.groups_are_ops});
    }
    channel_.send(loaded);
    try {
      context_ = set_up(setup);
      context_.enter = [this](Phase phase) { channel_.enter(phase); };
      // Batches pay where a wait for the device is dear. Under --source, one
      // could not tell which of its cases made the simulator guess.
      batches_ = (context_.device.is_mps() || context_.device.is_cuda()) &&
          context_.runner.source.empty();
      channel_.send(Opened{context_.runner, {}});
    } catch (const DeviceUnavailable& error) {
      channel_.send(Opened{describe_host(setup.device), error.what()});
    }
    first_footprint_ = memory_footprint();
  }

  void handle(const Ask& request) {
    channel_.send(Names{answer(request)});
  }

  void handle(const SwitchFaults& request) {
    switch_faults(request.faults, context_.device);
    channel_.send(Names{});
  }

  void handle(const ListCases& request) {
    cases_.clear();
    auto listed = list_cases(request.source, setup_);
    cases_ = std::move(listed.cases);
    Listing listing{.suite = listed.suite};
    for (const auto& one : cases_) {
      listing.ids.push_back(one.id);
    }
    channel_.send(listing);
  }

  void handle(const RunListed& request) {
    std::vector<const Case*> due;
    due.reserve(request.indices.size());
    for (auto index : request.indices) {
      due.push_back(&cases_.at(index));
    }
    if (!due.empty()) {
      announce(due.front()->op);
    }
    channel_.send(Done{.worn_out = !run_all(due, request.in_batches)});
  }

  // This and `run` return whether the worker can take more.
  bool run_all(const std::vector<const Case*>& due, bool in_batches) {
    std::optional<InBatch> batch;
    Lookahead lookahead(
        due, context_, in_batches && batches_, [&](std::size_t touched) {
          batch = {static_cast<std::uint32_t>(touched)};
          channel_.send(*batch);
        });
    for (std::size_t i = 0; i < due.size(); ++i) {
      auto error = lookahead.reach(i);
      if (auto last = std::exchange(batch, std::nullopt)) {
        channel_.enter(Phase::kDevice);
        last->error = error;
        send_and_let_stderr_be_read(*last);
      }
      if (error) {
        return still_computes(context_.device);
      }
      bool fit = run(*due[i], lookahead, i);
      batches_ = batches_ && !lookahead.gave_up();
      if (!fit) {
        return false;
      }
    }
    return true;
  }

  bool run(const Case& one, Lookahead& lookahead, std::size_t position) {
    channel_.enter(Phase::kDevice);
    channel_.send(Started{one.id, one.op, one.dtype});
    auto outcome = lookahead.run(position);
    channel_.enter(Phase::kDevice);
    // A case that did not pass may have left work queued, or the device broken.
    bool healthy = outcome.verdict == Verdict::kPass ||
        (outcome.verdict == Verdict::kSkip ? device_works(context_.device)
                                           : still_computes(context_.device));
    if (send_and_let_stderr_be_read(Finished{std::move(outcome)})) {
      healthy = healthy && still_computes(context_.device);
    }
    return healthy && !has_grown_too_large();
  }

  // Returns whether anything was printed.
  bool send_and_let_stderr_be_read(auto reply) {
    const bool printed = reply.printed = channel_.printed();
    channel_.send(std::move(reply));
    if (printed) {
      channel_.receive();
    }
    return printed;
  }

  bool has_grown_too_large() {
    auto now = std::chrono::steady_clock::now();
    if (now - measured_ < kMemoryInterval) {
      return false;
    }
    measured_ = now;
    return memory_footprint() - first_footprint_ > kMostGrowthBytes;
  }

  void handle(const Proceed& /*request*/) {}
  void handle(const Answered& /*request*/) {}

  // Other workers run the candidates, so this one outlives their crashes.
  void handle(const ShrinkCase& request) {
    Call call = parse_id(request.id);
    auto ask_supervisor = [&](const Call& candidate) {
      channel_.send(ShrinkStep{.id = to_id(candidate)});
      return std::get<Answered>(channel_.receive()).answer;
    };
    auto shrunk =
        shrink(call, target_of(call.op), ask_supervisor, setup_.plan.seed);
    channel_.send(ShrinkStep{to_id(shrunk.call), shrunk.needs, true});
  }

  void handle(const WriteScripts& request) {
    try {
      auto scripts = scripts_for(
          parse_id(request.id), request.outcome, request.device,
          setup_.plan.seed);
      channel_.send(
          Written{std::move(scripts.python), std::move(scripts.gtest)});
    } catch (const shrinking::NoScript& reason) {
      channel_.send(Written{.omitted = reason.what()});
    }
  }

  Channel channel_;
  Setup setup_;
  Context context_;
  std::vector<Case> cases_;
  bool batches_ = false;
  std::int64_t first_footprint_ = 0;
  std::chrono::steady_clock::time_point measured_;
};

} // namespace

void worker_main() {
  Server server;
  make_expendable();
  CaseScope scope;
  server.serve();
}

} // namespace mpsgate::engine
