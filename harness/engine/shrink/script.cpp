#include "harness/engine/shrink/script.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include "harness/core/shard.h"
#include "harness/core/text.h"
#include "harness/engine/calls/case_id.h"
#include "harness/engine/check/check.h"
#include "harness/engine/check/reference.h"
#include "harness/engine/shrink/call_writer.h"
#include "oracles/budget.h"
#include "oracles/elements.h"

namespace mpsgate::engine {
namespace shrinking {
namespace {

// What a script does with what run() returns.
enum class Test : std::uint8_t {
  kValues, // close to the CPU's
  kFacts, // equal to the CPU's: sizes, strides, sharing
  kSurvives,
  kRaises,
  kManyCalls, // for random draws and leaks
};

struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

// Recurrent layers and attention are tagged as random, and mostly are not.
bool draws_numbers(const Trial& trial) {
  if (!trial.called().traits.random) {
    return false;
  }
  seed_generators(c10::kCPU, 0);
  trial.run(c10::kCPU);
  return cpu_generator_used();
}

Test test_for(const Outcome& outcome, const CallWriter& call) {
  if (!call.expected()) {
    bool must_raise = outcome.verdict == Verdict::kPass ||
        (outcome.finding &&
         outcome.finding->symptom == Symptom::kOnlyCpuRaised);
    return must_raise ? Test::kRaises : Test::kSurvives;
  }
  if (outcome.verdict == Verdict::kPass) {
    return call.trial().called().traits.has(kReturnsUninitialised) ||
            draws_numbers(call.trial())
        ? Test::kFacts
        : Test::kValues;
  }
  // A crash, a hang, or an exception that no oracle saw.
  if (outcome.verdict != Verdict::kFail || !outcome.finding) {
    return Test::kSurvives;
  }
  using enum Symptom;
  switch (outcome.finding->symptom) {
    case kDeviceRaised:
    case kOnlyCpuRaised:
      return Test::kSurvives;
    case kWrongElements:
    case kWrongIndex:
    case kRepeatedIndex:
    case kWrongFactors:
    case kUnusableFactors:
    case kInputChanged:
    case kStrayWrite:
      return Test::kValues;
    case kSharesMemory:
    case kIsACopy:
    case kResultCount:
    case kResultIsNone:
    case kOnHost:
    case kNotOnHost:
    case kDtype:
    case kSizes:
    case kStrides:
    case kStorageOffset:
      return Test::kFacts;
    case kLeak:
    case kSeedIgnored:
    case kSameDraws:
    case kShareUpToEdge:
    case kShareOfRises:
      return Test::kManyCalls;
    case kOutsideSupport:
    case kFailsAfterCase:
    case kFailsAfterCases:
      break;
  }
  throw NoScript(
      fmt::format("only mpsgate's oracle shows '{}'", outcome.cause));
}

// -0.0 is close to 0.0, so a script must compare their reciprocals.
bool has_wrong_zero_sign(const Finding& finding) {
  const auto* expected = std::get_if<double>(&finding.expected);
  const auto* actual = std::get_if<double>(&finding.actual);
  return expected != nullptr && actual != nullptr && *expected == 0 &&
      *actual == 0;
}

// The least tolerance that covers the error budget of every element.
Tolerance tolerance_for(
    const CallWriter& call,
    const std::vector<std::size_t>& results) {
  constexpr int kTrials = 4;
  auto evidence = call.trial().evidence(*call.expected(), *call.expected());
  auto moved = only_moves_data(evidence);
  std::optional<Budget> budget;
  Tolerance tolerance;
  for (std::size_t i : results) {
    const auto& expected = evidence.expected[i];
    if (!oracles::is_inexact(expected) || moved[i] || expected.numel() == 0) {
      continue;
    }
    if (!budget) {
      budget.emplace(evidence).add_trials(kTrials);
    }
    auto dtype = expected.scalar_type();
    double relative = ulps_allowed(dtype) * epsilon_of(dtype);
    auto rest =
        budget->limits(i).allowed - budget->reference(i).abs() * relative;
    tolerance = {
        std::max(tolerance.relative, relative),
        std::max(tolerance.absolute, largest(rest.clamp_min(0)))};
  }
  return tolerance;
}

// Writes a function run() that makes the call and returns what the finding is
// about, and then an assertion on it.
class ScriptWriter {
 public:
  ScriptWriter(
      const Call& call,
      const Outcome& outcome,
      std::string device,
      std::uint64_t seed)
      : finding_(outcome.finding),
        device_(std::move(device)),
        call_(call, seed),
        test_(test_for(outcome, call_)) {
    if (call.earlier) {
      earlier_.emplace(*call.earlier, seed);
    }
    const auto& expected = call_.expected();
    auto named = finding_ ? finding_->result : std::nullopt;
    for (std::size_t i = 0; expected && i < expected->results.size(); ++i) {
      if (named ? i == named : expected->results[i].value.defined()) {
        results_.push_back(i);
      }
    }
    if (test_ == Test::kValues && !is(Symptom::kInputChanged)) {
      tolerance_ = tolerance_for(call_, results_);
    }
  }

  std::string write(Language language) const {
    Code code(language);
    const Call& call = call_.trial().call();
    auto id = to_id(call);
    auto name = replaced(replaced(call.op, "::", "."), ".", "");
    std::erase(name, '_');
    code.add(
        "import torch\n\n",
        "// {0}\n#include <ATen/ATen.h>\n#include <ATen/ScalarOps.h>\n"
        "#include <ATen/core/dispatch/Dispatcher.h>\n"
        "#include <gtest/gtest.h>\n#include <stdio.h>\n\n#include "
        "<cmath>\n#include <future>\n\n"
        "TEST(Conformance, {1}{2:08x}) {{",
        one_line(id), name, stable_hash(id) >> 32);
    code.indent(code.is_python() ? 0 : 1);
    if (earlier_) {
      write_function("earlier", *earlier_, code, [] {});
    }
    write_function("run", call_, code, [&] { write_return(code); });
    if (earlier_) {
      code.add("earlier({})", "earlier({});", tested(code));
    }
    write_assertion(code);
    code.indent(code.is_python() ? 0 : -1);
    code.add("", "}}");
    return code.text();
  }

 private:
  bool is(Symptom symptom) const {
    return finding_ && finding_->symptom == symptom;
  }

  // An expression for the device under test.
  std::string tested(const Code& code) const {
    return code.pick("\"{}\"", "at::Device(\"{}\")", device_);
  }

  static void write_function(
      std::string_view name,
      const CallWriter& call,
      Code& code,
      const std::function<void()>& write_end) {
    code.add("def {}(device):", "auto {} = [](at::Device device) {{", name);
    code.indent(1);
    call.write(code);
    write_end();
    code.indent(-1);
    code.add("\n", "}};");
  }

  std::vector<std::string> facts(const Code& code) const {
    std::vector<std::string> facts;
    for (std::size_t i : results_) {
      auto add = [&](auto python, auto cpp, const std::string& other = {}) {
        facts.push_back(code.pick(python, cpp, call_.result(i, code), other));
      };
      if (is(Symptom::kSharesMemory) || is(Symptom::kIsACopy)) {
        for (const auto& buffer : call_.buffers()) {
          add("{}.untyped_storage().data_ptr() == "
              "{}.untyped_storage().data_ptr()",
              "{}.is_alias_of({})", buffer);
        }
      } else if (is(Symptom::kStrides)) {
        add("{}.stride()", "{}.strides()");
      } else if (is(Symptom::kStorageOffset)) {
        add("{}.storage_offset()", "{}.storage_offset()");
      } else if (is(Symptom::kNotOnHost)) {
        add("{}.is_cpu", "{}.is_cpu()");
      } else if (is(Symptom::kOnHost)) {
        add("{}.device.type == torch.device(device).type",
            "{}.device().type() == device.type()");
      } else {
        add("{0}.dtype, {0}.shape", "{0}.scalar_type(), {0}.sizes()");
      }
    }
    return facts;
  }

  std::vector<std::string> tensors(const Code& code) const {
    if (is(Symptom::kInputChanged) || is(Symptom::kStrayWrite)) {
      return {call_.buffer(finding_->operand.value())};
    }
    bool signs = finding_ && has_wrong_zero_sign(*finding_);
    std::vector<std::string> names;
    names.reserve(results_.size());
    for (std::size_t i : results_) {
      names.push_back(
          call_.result(i, code) + (signs ? ".cpu().reciprocal()" : ""));
    }
    return names;
  }

  void write_return(Code& code) const {
    if (!call_.expected()) {
      return code.add(
          "torch.zeros(1, device=device).cpu()  # waits for the call",
          "at::zeros({{1}}, device).cpu(); // waits for the call");
    }
    // A result that secretly shares an input's memory changes it now.
    const auto& expected = call_.expected()->results;
    if (is(Symptom::kInputChanged) && !results_.empty() &&
        !expected[results_[0]].shares) {
      code.add(
          "{}.detach().zero_()", "{}.detach().zero_();",
          call_.result(results_[0], code));
    }
    bool as_text = test_ == Test::kFacts;
    code.add(
        "return [{}]",
        as_text ? "return c10::str({});"
                : "return std::vector<at::Tensor>{{{}}};",
        fmt::to_string(fmt::join(as_text ? facts(code) : tensors(code), ", ")));
  }

  // Sets `actual`. Returns whether that opened a loop over several runs.
  bool write_runs(Code& code) const {
    constexpr int kRacingRuns = 600;
    const Timeline& timeline = call_.timeline();
    if (timeline.threads > 1) {
      code.add(
          "from concurrent.futures import ThreadPoolExecutor\n"
          "for actual in list(ThreadPoolExecutor({2}).map(run, [{0}] * {1})):",
          "std::vector<decltype(run({0}))> runs({1});\n"
          "std::vector<std::future<void>> threads;\n"
          "for (int first = 0; first < {2}; ++first) {{\n"
          "  threads.push_back(std::async(std::launch::async, [&, first] {{\n"
          "    for (int i = first; i < {1}; i += {2}) runs[i] = run({0});\n"
          "  }}));\n}}\n"
          "for (auto& thread : threads) thread.get();\n"
          "for (const auto& actual : runs) {{",
          tested(code), kRacingRuns, timeline.threads);
    } else if (timeline.repeats > 1) {
      code.add(
          "for actual in [run({0}) for _ in range({1})]:",
          "std::vector<decltype(run({0}))> runs({1});\n"
          "for (auto& each : runs) each = run({0});\n"
          "for (const auto& actual : runs) {{",
          tested(code), timeline.repeats);
    } else {
      code.add("actual = run({})", "auto actual = run({});", tested(code));
      return false;
    }
    code.indent(1);
    return true;
  }

  void write_comparison(Code& code) const {
    bool loops = write_runs(code);
    if (test_ == Test::kFacts) {
      code.add(
          "assert actual == run(\"cpu\"), actual",
          "ASSERT_EQ(actual, run(at::kCPU));");
    } else if (test_ == Test::kSurvives) {
      code.add(
          "[tensor.cpu() for tensor in actual]  # waits for the call",
          "for (const auto& tensor : actual) tensor.cpu(); // waits for it");
    } else {
      code.add(
          "torch.testing.assert_close(actual, run(\"cpu\"), rtol={0:.2g}, "
          "atol={1:.2g}, equal_nan=True, check_device=False)",
          "auto expected = run(at::kCPU);\n"
          "for (size_t i = 0; i < expected.size(); ++i) {{\n"
          "  ASSERT_EQ(actual[i].sizes(), expected[i].sizes());\n"
          "  ASSERT_TRUE(at::allclose(actual[i].cpu(), expected[i], {0:.2g}, "
          "{1:.2g}, true));\n}}",
          tolerance_.relative, tolerance_.absolute);
    }
    code.indent(loops ? -1 : 0);
    code.add("", loops ? "}}" : "");
  }

  void write_share(Code& code) const {
    auto test = is(Symptom::kShareUpToEdge)
        ? "draws <= " +
            code.number(finding_->edge + 1e-5 * std::abs(finding_->edge))
        : code.pick(
              "draws[:, {0}:] > draws[:, :-{0}]",
              "draws.slice(1, {0}) > draws.slice(1, 0, -{0})", finding_->count);
    code.add(
        "def share(device):\n"
        "    draws = torch.stack([run(device)[0].cpu().double().flatten() "
        "for _ in range(256)])\n"
        "    return ({0}).double().mean()\n\n"
        "assert abs(share({1}) - share(\"cpu\")) < {2:.2g}",
        "auto share = [&](at::Device device) {{\n"
        "  std::vector<at::Tensor> rows(256);\n"
        "  for (auto& row : rows) row = run(device)[0].cpu().flatten();\n"
        "  auto draws = at::stack(rows).to(at::kDouble);\n"
        "  return ({0}).to(at::kDouble).mean().item<double>();\n}};\n"
        "EXPECT_NEAR(share({1}), share(at::kCPU), {2:.2g});",
        test, tested(code),
        std::abs(
            std::get<double>(finding_->expected) -
            std::get<double>(finding_->actual)) /
            2);
  }

  // Enough calls for the leak to stand out from the noise of the process's
  // size.
  void write_leak(Code& code) const {
    auto per_call = std::get<std::int64_t>(finding_->actual);
    auto calls = std::clamp<std::int64_t>((32 << 20) / per_call, 20, 20'000);
    auto held = device_ != "mps"
        ? ""
        : code.pick(
              " + torch.mps.driver_allocated_memory()",
              " + at::detail::getMPSHooks().getDriverAllocatedMemory()");
    // The present size, since the peak starts at that of the parent process.
    code.add(
        "import os\n"
        "def bytes_after(calls):\n"
        "    for _ in range(calls):\n        run({0})[0].cpu()\n"
        "    return 1024 * int(os.popen(\"ps -o rss= -p $PPID\").read()){1}"
        "\n\nbefore = bytes_after(20)\n"
        "assert bytes_after({2}) - before < {3}",
        "auto bytes_after = [&](int calls) -> int64_t {{\n"
        "  while (calls-- > 0) run({0})[0].cpu();\n"
        "  long kib = 0;\n"
        "  FILE* ps = popen(\"ps -o rss= -p $PPID\", \"r\");\n"
        "  EXPECT_EQ(fscanf(ps, \"%ld\", &kib), 1);\n  pclose(ps);\n"
        "  return 1024 * kib{1};\n}};\n"
        "auto before = bytes_after(20);\n"
        "EXPECT_LT(bytes_after({2}) - before, {3});",
        tested(code), held, calls, calls * per_call / 4);
  }

  // The end of a script: it calls run(), and fails while the bug is there.
  void write_assertion(Code& code) const {
    if (test_ == Test::kRaises) {
      code.add(
          "import unittest\n"
          "with unittest.TestCase().assertRaises(Exception):  # as the CPU "
          "does\n"
          "    run({})",
          "EXPECT_ANY_THROW(run({})); // as the CPU does", tested(code));
    } else if (!call_.expected()) {
      code.add(
          "try:\n    run({})\n"
          "except Exception:\n    pass  # an error is right, and a crash is "
          "not",
          "try {{\n  run({});\n}} catch (const std::exception&) {{\n"
          "  // An error is right, and a crash is not.\n}}",
          tested(code));
    } else if (is(Symptom::kSeedIgnored)) {
      code.add(
          "torch.manual_seed(1)\nfirst = run({0})\ntorch.manual_seed(1)\n"
          "torch.testing.assert_close(run({0}), first, rtol=0, atol=0)",
          "at::manual_seed(1);\nauto first = run({0})[0].cpu();\n"
          "at::manual_seed(1);\nEXPECT_TRUE(first.equal(run({0})[0].cpu()));",
          tested(code));
    } else if (is(Symptom::kSameDraws)) {
      code.add(
          "run({0})\nassert not run({0})[0].cpu().equal(run({0})[0].cpu())",
          "run({0});\nEXPECT_FALSE(run({0})[0].cpu().equal(run({0})[0].cpu()))"
          ";",
          tested(code));
    } else if (is(Symptom::kLeak)) {
      write_leak(code);
    } else if (is(Symptom::kShareUpToEdge) || is(Symptom::kShareOfRises)) {
      write_share(code);
    } else {
      write_comparison(code);
    }
  }

  const std::optional<Finding>& finding_;
  std::string device_;
  CallWriter call_;
  std::optional<CallWriter> earlier_;
  Test test_;
  std::vector<std::size_t> results_; // the one that the finding names, or all
  Tolerance tolerance_;
};

} // namespace
} // namespace shrinking

Scripts scripts_for(
    const Call& call,
    const Outcome& outcome,
    const std::string& device,
    std::uint64_t seed) {
  Silence silence;
  shrinking::ScriptWriter writer(call, outcome, device, seed);
  return {
      writer.write(shrinking::Language::kPython),
      writer.write(shrinking::Language::kCpp)};
}

} // namespace mpsgate::engine
