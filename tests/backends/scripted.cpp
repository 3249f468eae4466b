// A suite whose cases misbehave to order, for testing the supervisor. SCRIPT
// lists its groups, separated by ';', and each group's steps:
//   SCRIPT="pass*100 segfault pass; hang"
// A step's cases have the ids scripted/GROUP/STEP/N, and the step is their op.
// After "op-", a step is the device's side of an op case, which a batch may
// run. After "reference-" or "judging-", it runs in that phase of its case.

#include <ATen/ATen.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <thread>

#include "fixtures/faults/effects.h"
#include "fixtures/faults/faults.h"
#include "harness/engine/calls/case_id.h"
#include "harness/engine/cases/cases.h"
#include "harness/engine/suite.h"

namespace mpsgate::engine {
namespace {

using namespace std::chrono_literals;

int poison = 0; // what earlier cases have left in this process

Outcome die_of(int signal) {
  fmt::print(stderr, "last words\n");
  std::signal(signal, SIG_DFL); // past a sanitizer's handler
  std::raise(signal);
  return {};
}

Outcome hang() {
  while (true) {
    std::this_thread::sleep_for(1s);
  }
}

Outcome nap(std::chrono::milliseconds time) {
  std::this_thread::sleep_for(time);
  return Outcome::pass();
}

Outcome spin(std::chrono::microseconds time) {
  auto end = std::chrono::steady_clock::now() + time;
  while (std::chrono::steady_clock::now() < end) {
  }
  return Outcome::pass();
}

Outcome flood(int mebibytes) {
  std::string line = std::string(1021, 'x') + "\xff\x1b\n";
  for (int i = 0; i < mebibytes * 1024; ++i) {
    std::fputs(line.c_str(), stderr);
  }
  return Outcome::pass();
}

// Touches a mapped file's pages, as loading a library does.
Outcome map_file() {
  constexpr std::size_t kBytes = 64 << 20;
  std::ofstream("mapped", std::ios::app).close();
  std::filesystem::resize_file("mapped", kBytes);
  int file = open("mapped", O_RDONLY);
  auto* bytes =
      static_cast<char*>(mmap(nullptr, kBytes, PROT_READ, MAP_SHARED, file, 0));
  close(file);
  return Outcome::pass(std::to_string(std::count(bytes, bytes + kBytes, 1)));
}

Outcome fail_if(bool condition) {
  return condition ? Outcome::fail("values", "expected 1, got 2")
                   : Outcome::pass();
}

// True once per working folder, whichever process asks.
bool first_time(const char* marker) {
  return std::filesystem::create_directory(marker);
}

Outcome compare(at::Tensor (*op)(const at::Tensor&), const Context& context) {
  auto host = at::arange(-2, 2, at::kFloat);
  return fail_if(!op(host.to(context.device)).cpu().equal(op(host)));
}

Outcome discarded() {
  fmt::print(
      stderr, "(00000005:kIOGPUCommandBufferCallbackErrorInnocentVictim)\n");
  return fail_if(true);
}

// As a GPU that has stopped serving the process: no error, and no work done.
const bool has_fault = faults::register_faults(
    {{"test-ignored-copies",
      "",
      {{{"copy"},
        [](const faults::Invocation&) { return true; },
        [](faults::Invocation& call) { call.finish(call.tensor("self")); }}}}});

using Step = Outcome (*)(const Context&);

const std::map<std::string, Step> kSteps{
    {"pass", [](auto&) { return Outcome::pass(); }},
    {"skip", [](auto&) { return Outcome::skip("by order"); }},
    {"fail", [](auto&) { return fail_if(true); }},
    {"throw", [](auto&) -> Outcome { throw std::runtime_error("thrown"); }},
    {"segfault", [](auto&) { return die_of(SIGSEGV); }},
    {"abort", [](auto&) { return die_of(SIGABRT); }},
    {"killed", [](auto&) { return die_of(SIGKILL); }},
    {"exit", [](auto&) -> Outcome { std::_Exit(0); }},
    {"hang", [](auto&) { return hang(); }},
    {"hang-with-child",
     [](auto&) {
       fork();
       return hang();
     }},
    {"segfault-with-child",
     [](auto&) { return fork() == 0 ? hang() : die_of(SIGSEGV); }},
    {"segfault-then-fail",
     [](auto&) {
       return first_time("crashed") ? die_of(SIGSEGV) : fail_if(true);
     }},
    {"slow-second", [](auto&) { return nap(1200ms); }},
    {"hang-after-a-crash",
     [](auto&) {
       if (std::filesystem::exists("crashed") && first_time("hung")) {
         hang();
       }
       return Outcome::pass();
     }},
    {"discarded", [](auto&) { return discarded(); }},
    {"discarded-once",
     [](auto&) {
       return first_time("discarded") ? discarded() : Outcome::pass();
     }},
    {"stop-serving",
     [](auto&) {
       mpsgate_faults_enable("test-ignored-copies", "mps");
       return fail_if(true);
     }},
    {"leave-graph",
     [](auto&) {
       std::filesystem::create_directories(
           std::filesystem::temp_directory_path() /
           "com.apple.MetalPerformanceShadersGraph" /
           fmt::format("mpsgraph-{}-1/part", getpid()));
       return Outcome::pass();
     }},
    {"busy", [](auto&) { return spin(30us); }},
    {"slow", [](auto&) { return nap(2ms); }},
    {"flood", [](auto&) { return flood(64); }},
    {"flood-forever", [](auto&) { return flood(1 << 20); }},
    {"chatter",
     [](auto&) {
       fmt::print(stderr, "chatter\n");
       return Outcome::pass();
     }},
    {"gpu-fault",
     [](auto&) {
       fmt::print(stderr, "Error: command buffer exited with error status.\n");
       return flood(1);
     }},
    {"huge-detail",
     [](auto&) { return Outcome::pass(std::string(3 << 20, 'x')); }},
    {"flaky", [](auto&) { return fail_if(first_time("flaked")); }},
    {"segfault-once",
     [](auto&) {
       return first_time("crashed") ? die_of(SIGSEGV) : Outcome::pass();
     }},
    {"throw-once",
     [](auto&) {
       return first_time("threw") ? throw std::runtime_error("thrown")
                                  : Outcome::pass();
     }},
    {"poison",
     [](auto&) {
       ++poison;
       return Outcome::pass();
     }},
    {"victim", [](auto&) { return fail_if(poison > 0); }},
    {"victim-of-two", [](auto&) { return fail_if(poison > 1); }},
    {"segfault-if-poisoned",
     [](auto&) { return poison > 0 ? die_of(SIGSEGV) : Outcome::pass(); }},
    {"grow",
     [](auto&) {
       static std::vector<std::string> kept;
       kept.emplace_back(64 << 20, 'x');
       return Outcome::pass(std::to_string(kept.size()));
     }},
    {"map-file", [](auto&) { return map_file(); }},
    {"clock",
     [](auto&) {
       return Outcome::pass(
           std::to_string(
               std::chrono::steady_clock::now().time_since_epoch() / 1us));
     }},
    {"pid", [](auto&) { return Outcome::pass(std::to_string(getpid())); }},
    {"fallback-variable",
     [](auto&) {
       return fail_if(std::getenv("PYTORCH_ENABLE_MPS_FALLBACK") != nullptr);
     }},
    {"large", [](auto&) { return Outcome::pass(); }},
    {"neg", [](const Context& context) { return compare(at::neg, context); }},
    {"sin", [](const Context& context) { return compare(at::sin, context); }},
    {"wrong-sin",
     [](const Context& context) {
       compare(at::sin, context);
       return fail_if(true);
     }},
};

std::function<Outcome(const Context&)> step_named(const std::string& name) {
  bool in_reference = name.starts_with("reference-");
  if (!in_reference && !name.starts_with("judging-")) {
    return kSteps.at(name);
  }
  return [=](const Context& context) {
    context.enter(in_reference ? Phase::kReference : Phase::kJudging);
    return kSteps.at(name.substr(name.find('-') + 1))(context);
  };
}

// A step that fails makes the op's result wrong.
Case as_op_case(const std::string& step) {
  static std::map<std::string, Target> targets;
  auto [entry, is_new] = targets.try_emplace(step, target_of("neg"));
  Target& target = entry->second;
  if (is_new && step.starts_with("reference-")) {
    target.reference = [run = step_named(step)](Stack&) { run({}); };
  } else if (is_new) {
    target.on_device = [run = step_named(step)](Stack& stack) {
      bool right = run({}).verdict == Verdict::kPass;
      stack[0] = stack[0].toTensor() * (right ? -1 : 1);
    };
  }
  return case_of(parse_id("neg(self=f32[3])"), target);
}

std::vector<std::string> scripts() {
  const char* text = std::getenv("SCRIPT");
  std::istringstream all(text == nullptr ? "pass" : text);
  std::vector<std::string> groups;
  for (std::string group; std::getline(all, group, ';');) {
    groups.push_back(group);
  }
  return groups;
}

std::vector<std::string> groups() {
  std::vector<std::string> names(scripts().size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = std::to_string(i);
  }
  return names;
}

std::vector<Case> cases(const Plan& /*plan*/, const std::string& group) {
  std::vector<Case> listed;
  std::istringstream words(scripts().at(std::stoul(group)));
  for (std::string word; words >> word;) {
    if (word == "crash-in-listing") {
      die_of(SIGSEGV);
    }
    if (word == "unstable-listing") {
      listed.push_back(
          {.id = fmt::format("scripted/{}", getpid()),
           .run = kSteps.at("pass")});
      continue;
    }
    auto star = word.find('*');
    auto step = word.substr(0, star);
    for (int left =
             star == std::string::npos ? 1 : std::stoi(word.substr(star + 1));
         left > 0; --left) {
      Case one = step.starts_with("op-") ? as_op_case(step.substr(3))
                                         : Case{.run = step_named(step)};
      one.id = fmt::format("scripted/{}/{}/{}", group, step, listed.size());
      one.op = step;
      one.dtype = listed.size() % 2 == 0 ? "float32" : "float16";
      one.hazard = step == "large" ? Hazard::kLarge : Hazard::kNone;
      listed.push_back(std::move(one));
    }
  }
  return listed;
}

const bool registered = register_suite(
    {.name = "scripted",
     .summary = "misbehaves to order",
     .groups = groups,
     .cases = cases});

} // namespace
} // namespace mpsgate::engine
