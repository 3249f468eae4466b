#include "harness/engine/worker/worker.h"

#include <ATen/Parallel.h>
#include <c10/util/Exception.h>
#include <dlfcn.h>
#include <fmt/ranges.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>

#include "fixtures/faults/faults.h"
#include "harness/engine/cases/cases.h"
#include "harness/engine/check/plain_reference.h"
#include "harness/engine/check/silence.h"
#include "harness/engine/device/device.h"
#include "harness/engine/device/platform.h"
#include "harness/engine/worker/channel.h"
#include "harness/engine/worker/listing.h"
#include "harness/engine/worker/lookahead.h"
#include "harness/engine/worker/shrinking.h"
#include "suites/ops/coverage.h"
#include "suites/regressions/catalogue.h"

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

void enable_faults(const std::vector<std::string>& faults, c10::Device device) {
  auto names = fmt::format("{}", fmt::join(faults, ","));
  auto type = c10::DeviceTypeName(device.type(), /*lower_case=*/true);
  if (const char* problem =
          mpsgate_faults_enable(names.c_str(), type.c_str())) {
    throw SetupError(problem);
  }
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
      if (setup.device.empty()) {
        context_.runner = describe_host({});
      } else {
        open();
      }
      context_.runner.build = describe_build(setup.libraries);
      channel_.send(Opened{context_.runner, {}});
    } catch (const DeviceUnavailable& error) {
      channel_.send(Opened{describe_host(setup.device), error.what()});
    }
    first_footprint_ = memory_footprint();
  }

  void open() {
    context_ = open_device(setup_.device);
    context_.seed = setup_.plan.seed;
    // A batch could not tell whose work made the simulator guess.
    batches_ = (context_.device.is_mps() || context_.device.is_cuda()) &&
        context_.runner.source.empty();
    context_.send_invalid_calls =
        setup_.send_invalid_calls.value_or(context_.send_invalid_calls);
    context_.enter = [this](Phase phase) { channel_.enter(phase); };
    if (!setup_.faults.empty()) {
      enable_faults(setup_.faults, context_.device);
    }
  }

  void handle(const ListGroups& request) {
    channel_.send(Names{suite_named(request.suite).groups()});
  }

  void handle(const ListOps& request) {
    channel_.send(Names{list_ops(suite_named(request.suite))});
  }

  void handle(const DescribeCoverage& /*request*/) {
    channel_.send(Names{{op_coverage()}});
  }

  void handle(const DescribeCatalogue& /*request*/) {
    channel_.send(
        Names{
            {nlohmann::json(regressions::all_issues()).dump(),
             mpsgate_faults_list()}});
  }

  void handle(const SwitchFaults& request) {
    mpsgate_faults_disable();
    if (!request.faults.empty()) {
      enable_faults(request.faults, context_.device);
    }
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
    channel_.send(
        Done{
            !(request.in_batches && batches_ ? run_in_batches(due)
                                             : run_singly(due))});
  }

  // These three return whether the worker can take more.
  bool run_singly(const std::vector<const Case*>& due) {
    return std::ranges::all_of(
        due, [this](const Case* one) { return run(*one, one->run); });
  }

  bool run_in_batches(const std::vector<const Case*>& due) {
    std::optional<Ahead> ahead;
    Lookahead lookahead(due, context_, [&](std::size_t touched) {
      ahead = {static_cast<std::uint32_t>(touched)};
      channel_.send(*ahead);
    });
    for (std::size_t i = 0; i < due.size(); ++i) {
      auto error = lookahead.reach(i);
      if (auto last = std::exchange(ahead, std::nullopt)) {
        channel_.enter(Phase::kDevice);
        last->error = error ? error->detail : "";
        last->printed = channel_.printed();
        channel_.send(*last);
        if (last->printed) {
          channel_.receive();
        }
      }
      if (error) {
        return still_computes(context_.device);
      }
      bool fit = run(*due[i], [&](const Context&) { return lookahead.run(i); });
      batches_ = !lookahead.gave_up();
      if (!fit) {
        return false;
      }
    }
    return true;
  }

  bool run(const Case& one, const std::function<Outcome(const Context&)>& how) {
    channel_.enter(Phase::kDevice);
    channel_.send(Started{one.id, one.op, one.dtype});
    auto skip = skip_for(one.hazard, context_, setup_.allowed);
    auto outcome = skip ? *skip : run_guarded(how, context_);
    channel_.enter(Phase::kDevice);
    // A case that did not pass may have left work queued, or the device broken.
    bool healthy = outcome.verdict == Verdict::kPass ||
        (outcome.verdict == Verdict::kSkip ? device_works(context_.device)
                                           : still_computes(context_.device));
    bool printed = channel_.printed();
    channel_.send(Finished{std::move(outcome), printed});
    if (printed) {
      channel_.receive();
      healthy = healthy && still_computes(context_.device);
    }
    return healthy && !has_grown_too_large();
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

  void handle(const ShrinkCase& request) {
    serve_shrinking(request, setup_.plan.seed, channel_);
  }

  void handle(const WriteScripts& request) {
    serve_scripts(request, setup_.plan.seed, channel_);
  }

  Channel channel_;
  Setup setup_;
  Context context_;
  std::vector<Case> cases_;
  bool batches_ = false; // they pay where a wait for the device is dear
  std::int64_t first_footprint_ = 0;
  std::chrono::steady_clock::time_point measured_;
};

} // namespace

void worker_main() {
  Server server;
  make_expendable();
  // Workers are the parallelism.
  at::set_num_threads(1);
  PlainReference plain;
  // Warnings would make every case that causes one wait for the supervisor.
  Silence silence;
  server.serve();
}

} // namespace mpsgate::engine
