// mpsgate-gtest: the written-out suites and the regressions as GoogleTest
// tests. They run in this one process, so that a debugger can follow them.

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cctype>
#include <cstdlib>
#include <set>

#include "harness/core/paths.h"
#include "harness/engine/device/device.h"
#include "harness/gtest/unsupervised.h"
#include "harness/runner/cli/options.h"
#include "harness/runner/supervisor/launch.h"
#include "reports/config/config.h"
#include "reports/config/known.h"
#include "reports/sentences.h"
#include "reports/status.h"

namespace mpsgate::gtest {

using namespace engine;
using namespace reports;

namespace {

// The device, and what became of the cases on it.
class Session {
 public:
  Session(Setup setup, std::vector<KnownFailure> known)
      : setup_(std::move(setup)), known_(std::move(known)) {}

  void open() {
    report_deaths();
    try {
      context_ = set_up(setup_);
    } catch (const DeviceUnavailable& error) {
      context_.runner = describe_host(setup_.device);
      unavailable_ = fmt::format("the device is unavailable: {}", error.what());
    }
    expectations_.emplace(known_, context_.runner);
  }

  // The body of one test.
  void test(const std::string& suite, const Case& one) {
    testing::Test::RecordProperty("id", one.id);
    if (!unavailable_.empty()) {
      GTEST_SKIP() << unavailable_;
    }
    CaseResult result{suite, one.id, one.op, one.dtype};
    for (const auto* entry : expectations_->candidates(result)) {
      if (entry->verdict != Verdict::kFail && entry->covers(result)) {
        GTEST_SKIP() << "known to crash or hang: " << entry->place;
      }
    }
    result.outcome = run(one);
    const auto* entry = expectations_->apply(result);
    const auto& outcome = result.outcome;
    ++counts_[outcome.verdict];
    const auto words =
        outcome.cause + (outcome.detail.empty() ? "" : ": ") + outcome.detail;
    if (outcome.verdict == Verdict::kXfail) {
      GTEST_SKIP() << "known failure: " << entry->place << '\n' << words;
    }
    if (outcome.verdict == Verdict::kSkip) {
      GTEST_SKIP() << words;
    }
    if (!is_pass(outcome.verdict)) {
      ADD_FAILURE_AT(one.id.c_str(), -1) << words;
    }
  }

  // GoogleTest calls a run with no failure a pass, so an unverified one gets a
  // failure of its own.
  void finish() const {
    testing::Test::RecordProperty("runner", describe_runner());
    if (status() == Status::kUnverified) {
      ADD_FAILURE_AT("UNVERIFIED", -1)
          << (unavailable_.empty() ? "no case passed" : unavailable_);
    }
  }

  Status status() const {
    if (counts_.failed() > 0) {
      return Status::kFail;
    }
    return counts_.passed() > 0 && unavailable_.empty() ? Status::kPass
                                                        : Status::kUnverified;
  }

  std::string describe_runner() const {
    const auto& runner = context_.runner;
    auto text = fmt::format("{}, torch {}", setup_.device, runner.torch);
    if (runner.simulated || !setup_.faults.empty()) {
      return fmt::format(
          "{}, {}: no hardware was verified", text,
          runner.simulated ? "simulated" : "with injected faults");
    }
    text += runner.chip.empty() ? "" : ", " + runner.chip;
    return runner.is_virtual ? text + " (virtual)" : text;
  }

 private:
  Outcome run(const Case& one) {
    auto outcome = run_watched(one.id, setup_.timeout_seconds, [&] {
      CaseScope scope;
      auto shown = run_case(one, context_);
      // A worker would be replaced now. Here the later tests must not be
      // blamed.
      if (shown.verdict != Verdict::kPass && !still_computes(context_.device)) {
        unavailable_ = "the device stopped working in " + one.id;
      }
      return shown;
    });
    put_into_words(outcome);
    return outcome;
  }

  Setup setup_;
  std::vector<KnownFailure> known_;
  std::optional<Expectations> expectations_;
  Context context_;
  std::string unavailable_;
  Counts counts_;
};

struct CaseTest : testing::Test {
  explicit CaseTest(std::function<void()> body) : body(std::move(body)) {}
  void TestBody() override {
    body();
  }
  std::function<void()> body;
};

struct Finisher : testing::Environment {
  explicit Finisher(const Session& session) : session(session) {}
  void TearDown() override {
    session.finish();
  }
  const Session& session;
};

// The id less its suite, without the signs that --gtest_filter reads:
// regressions/pytorch#150967 is the test regressions.pytorch_150967.
std::string test_name(std::string id, const std::string& suite) {
  if (id.starts_with(suite + '/')) {
    id.erase(0, suite.size() + 1);
  }
  std::ranges::replace_if(
      id, [](unsigned char c) { return c != '/' && std::isalnum(c) == 0; },
      '_');
  return id;
}

void register_tests(const Suite& suite, const Plan& plan, Session& session) {
  std::set<std::string> names;
  for (const auto& group : suite.groups()) {
    for (const auto& one : suite.cases(plan, group)) {
      auto name = test_name(one.id, suite.name);
      while (!names.insert(name).second) {
        name += '_';
      }
      auto body = [&suite, &session, one] { session.test(suite.name, one); };
      testing::RegisterTest(
          suite.name.c_str(), name.c_str(), nullptr, nullptr, __FILE__,
          __LINE__, [body] { return new CaseTest(body); });
    }
  }
}

// torch and Metal read their variables as they load, before main(). So the
// program starts once more, with the variables that a worker gets.
void restart_as_a_worker(const Setup& setup, const std::vector<char*>& words) {
  if (std::getenv("MPSGATE_RESTARTED") != nullptr) {
    unsetenv("MPSGATE_RESTARTED");
    return;
  }
  auto command = runner::worker_command(setup, runner::Host::kNative);
  command.environment.emplace_back("MPSGATE_RESTARTED=1");
  std::vector<char*> variables;
  variables.reserve(command.environment.size() + 1);
  for (auto& variable : command.environment) {
    variables.push_back(variable.data());
  }
  variables.push_back(nullptr);
  execve(program_path("mpsgate-gtest").c_str(), words.data(), variables.data());
  throw SetupError("cannot start again with a worker's variables");
}

int run_tests(int argc, char** argv) {
  const std::vector<char*> words(argv, argv + argc + 1);
  testing::InitGoogleTest(&argc, argv);
  CLI::App app(
      "Runs the written-out suites and the regressions as GoogleTest tests.",
      "mpsgate-gtest");
  Setup setup;
  std::filesystem::path config;
  runner::add_device_options(app, setup);
  // Of the filters only --level is kept: GoogleTest has its own, and shards.
  Filters filters;
  Shard shard;
  runner::add_filter_options(app, filters, shard, setup);
  for (const char* name : {"--suite", "--op", "--dtype", "--case", "--shard"}) {
    app.remove_option(app.get_option(name));
  }
  app.add_option("--config", config, "mpsgate.toml, for its known failures")
      ->type_name("FILE");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  }
  restart_as_a_worker(setup, words);

  Session session(setup, load_known(load_config(config).known_failures));
  load_libraries(setup.libraries);
  for (const auto& suite : all_suites()) {
    // The op suite's generated cases are too many for one process.
    if (!suite.groups_are_ops) {
      register_tests(suite, setup.plan, session);
    }
  }
  if (GTEST_FLAG_GET(list_tests)) {
    return RUN_ALL_TESTS();
  }
  session.open();
  testing::AddGlobalTestEnvironment(new Finisher(session));
  const bool failed = RUN_ALL_TESTS() != 0;
  // GoogleTest may know of more failures, such as an exception in a test.
  const auto& status = row_of(
      failed && session.status() == Status::kPass ? Status::kFail
                                                  : session.status());
  fmt::print("{} on {}\n", status.label, session.describe_runner());
  return status.exit_status;
}

} // namespace
} // namespace mpsgate::gtest

int main(int argc, char** argv) {
  try {
    return mpsgate::gtest::run_tests(argc, argv);
  } catch (const std::exception& error) {
    fmt::print(stderr, "mpsgate-gtest: {}\n", error.what());
    return mpsgate::reports::kExitUsage;
  }
}
