#include "harness/engine/shrink/assertion.h"

#include <algorithm>
#include <cmath>

namespace mpsgate::engine::shrinking {
namespace {

// Sets `actual`. Returns whether that opened a loop over several runs.
bool write_runs(const Claim& claim, Code& code) {
  constexpr int kRepeats = 4;
  constexpr int kRacingRuns = 600;
  if (claim.replay.trial().call().history == History::kThreads) {
    code.add(
        "from concurrent.futures import ThreadPoolExecutor\n"
        "for actual in list(ThreadPoolExecutor(3).map(run, [{0}] * {1})):",
        "std::vector<decltype(run({0}))> runs({1});\n"
        "std::vector<std::future<void>> threads;\n"
        "for (int first : {{0, 1, 2}}) {{\n"
        "  threads.push_back(std::async(std::launch::async, [&, first] {{\n"
        "    for (int i = first; i < {1}; i += 3) runs[i] = run({0});\n"
        "  }}));\n}}\n"
        "for (auto& thread : threads) thread.get();\n"
        "for (const auto& actual : runs) {{",
        claim.device, kRacingRuns);
  } else if (claim.replay.trial().call().history == History::kRepeated) {
    code.add(
        "for actual in [run({0}) for _ in range({1})]:",
        "std::vector<decltype(run({0}))> runs({1});\n"
        "for (auto& each : runs) each = run({0});\n"
        "for (const auto& actual : runs) {{",
        claim.device, kRepeats);
  } else {
    code.add("actual = run({})", "auto actual = run({});", claim.device);
    return false;
  }
  code.indent(1);
  return true;
}

void write_comparison(const Claim& claim, Code& code) {
  bool loops = write_runs(claim, code);
  if (claim.focus.test == Test::kFacts) {
    code.add(
        "assert actual == run(\"cpu\"), actual",
        "ASSERT_EQ(actual, run(at::kCPU));");
  } else if (claim.focus.test == Test::kSurvives) {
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
        claim.focus.tolerance.relative, claim.focus.tolerance.absolute);
  }
  code.indent(loops ? -1 : 0);
  code.add("", loops ? "}}" : "");
}

void write_share(const Claim& claim, Code& code) {
  auto parts = parts_of(
      claim.outcome,
      R"(share of draws (up to|above the one) ([^ :]+)[^:]*: expected (\S+), got (\S+))");
  if (parts.empty()) {
    throw NoScript("only mpsgate's oracle shows this distribution");
  }
  double edge = std::stod(parts[1]);
  auto test = parts[0] == "up to"
      ? "draws <= " + code.number(edge + 1e-5 * std::abs(edge))
      : code.pick(
            "draws[:, {0}:] > draws[:, :-{0}]",
            "draws.slice(1, {0}) > draws.slice(1, 0, -{0})", parts[1]);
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
      test, claim.device,
      std::abs(std::stod(parts[2]) - std::stod(parts[3])) / 2);
}

// Enough calls for the leak to stand out from the noise of the process's size.
void write_leak(const Claim& claim, Code& code) {
  auto per_call =
      std::stoll(parts_of(claim.outcome, R"(memory grew by (\d+))").at(0));
  auto calls = std::clamp((32LL << 20) / per_call, 20LL, 20'000LL);
  auto held = claim.device.find("\"mps\"") == std::string::npos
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
      claim.device, held, calls, calls * per_call / 4);
}

} // namespace

void write_assertion(const Claim& claim, Code& code) {
  if (claim.focus.test == Test::kRaises) {
    code.add(
        "import unittest\n"
        "with unittest.TestCase().assertRaises(Exception):  # as the CPU does\n"
        "    run({})",
        "EXPECT_ANY_THROW(run({})); // as the CPU does", claim.device);
  } else if (!claim.replay.expected()) {
    code.add(
        "try:\n    run({})\n"
        "except Exception:\n    pass  # an error is right, and a crash is not",
        "try {{\n  run({});\n}} catch (const std::exception&) {{\n"
        "  // An error is right, and a crash is not.\n}}",
        claim.device);
  } else if (claim.focus.test == Test::kSameSeed) {
    code.add(
        "torch.manual_seed(1)\nfirst = run({0})\ntorch.manual_seed(1)\n"
        "torch.testing.assert_close(run({0}), first, rtol=0, atol=0)",
        "at::manual_seed(1);\nauto first = run({0})[0].cpu();\n"
        "at::manual_seed(1);\nEXPECT_TRUE(first.equal(run({0})[0].cpu()));",
        claim.device);
  } else if (claim.focus.test == Test::kFreshDraws) {
    code.add(
        "run({0})\nassert not run({0})[0].cpu().equal(run({0})[0].cpu())",
        "run({0});\nEXPECT_FALSE(run({0})[0].cpu().equal(run({0})[0].cpu()));",
        claim.device);
  } else if (claim.focus.test == Test::kLeak) {
    write_leak(claim, code);
  } else if (claim.focus.test == Test::kShare) {
    write_share(claim, code);
  } else {
    write_comparison(claim, code);
  }
}

} // namespace mpsgate::engine::shrinking
