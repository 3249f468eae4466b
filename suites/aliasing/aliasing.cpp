// A clone must own its memory, and a view must not. Both are checked, so that
// mending clones by copying everything does not pass.

#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fixtures/counters.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/suite.h"

namespace mpsgate::suites {
namespace {

using at::Tensor;

struct Step {
  const char* name;
  Tensor (*apply)(const Tensor&);
  const char* op = "";
};

const Step kClones[] = {
    {"clone", [](const Tensor& x) { return x.clone(); }, "clone"},
    {"clone_contiguous",
     [](const Tensor& x) { return x.clone(at::MemoryFormat::Contiguous); },
     "clone"},
    {"clone_preserve",
     [](const Tensor& x) { return x.clone(at::MemoryFormat::Preserve); },
     "clone"},
    {"detach_clone", [](const Tensor& x) { return x.detach().clone(); },
     "clone"},
    {"to_copy",
     [](const Tensor& x) {
       return x.to(x.options(), /*non_blocking=*/false, /*copy=*/true);
     },
     "_to_copy"},
};

const Step kViews[] = {
    {"detach", [](const Tensor& x) { return x.detach(); }, "detach"},
    {"alias", [](const Tensor& x) { return at::alias(x); }, "alias"},
};

const Step kWrites[] = {
    {"add_", [](const Tensor& x) { return x.add_(1); }},
    {"fill_", [](const Tensor& x) { return x.fill_(-7); }},
    {"mul_", [](const Tensor& x) { return x.mul_(3); }},
    {"setitem", [](const Tensor& x) { return Tensor(x).index_put_({1}, -5); }},
};

// Views of a 4 x 6 buffer, made on the device: a transfer would flatten them.
const Step kSources[] = {
    {"dense", [](const Tensor& buffer) { return buffer; }},
    {"transposed", [](const Tensor& buffer) { return buffer.t(); }},
    {"stepped", [](const Tensor& buffer) { return buffer.slice(1, 1, 6, 2); }},
};

// Small integers stay exact in every dtype and under every write.
Tensor make_buffer(at::ScalarType dtype, c10::Device device) {
  return at::arange(1, 25, dtype).view({4, 6}).to(device);
}

// Empty if the two are equal.
std::string difference(const Tensor& on_device, const Tensor& expected) {
  auto actual = on_device.cpu();
  if (actual.sizes() != expected.sizes() ||
      actual.scalar_type() != expected.scalar_type()) {
    return c10::str(
        "expected ", expected.scalar_type(), expected.sizes(), ", got ",
        actual.scalar_type(), actual.sizes());
  }
  auto wrong = actual.ne(expected);
  if (!wrong.any().item<bool>()) {
    return {};
  }
  auto first = wrong.nonzero()[0].contiguous();
  return fmt::format(
      "at [{}] expected {}, got {}",
      fmt::join(std::span(first.data_ptr<int64_t>(), first.numel()), ", "),
      expected.masked_select(wrong)[0].item<double>(),
      actual.masked_select(wrong)[0].item<double>());
}

// A source, and a clone or view of it.
struct Pair {
  Tensor buffer;
  Tensor source;
  Tensor derived;
};

struct Scenario {
  Step derive;
  Step source;
  at::ScalarType dtype;

  Pair make(c10::Device device) const {
    auto buffer = make_buffer(dtype, device);
    auto view = source.apply(buffer);
    return {buffer, view, derive.apply(view)};
  }
};

// Writes through each tensor in turn, and reads the other.
Outcome check_writes(
    const Scenario& scenario,
    const Step& write,
    bool shares,
    c10::Device device) {
  auto actual = scenario.make(device);
  auto expected = scenario.make(at::kCPU);

  write.apply(actual.derived);
  write.apply(expected.derived);
  if (auto where = difference(actual.derived, expected.derived);
      !where.empty()) {
    return Outcome::fail("values", where);
  }
  if (auto where = difference(actual.buffer, expected.buffer); !where.empty()) {
    return Outcome::fail(
        "aliasing",
        fmt::format(
            "{} {} the source: {}", write.name,
            shares ? "did not reach" : "changed", where));
  }

  actual.source.add_(100);
  expected.source.add_(100);
  if (auto where = difference(actual.derived, expected.derived);
      !where.empty()) {
    return Outcome::fail(
        "aliasing",
        fmt::format(
            "a write to the source {}: {}",
            shares ? "did not reach its view" : "changed its clone", where));
  }
  return Outcome::pass();
}

// A copy through the host would give the right values too, only slowly.
Outcome check_copied_on_device(const Scenario& scenario, c10::Device device) {
  if (!device_counts(device)) {
    return Outcome::skip("the device exposes no encoder count");
  }
  auto source = scenario.source.apply(make_buffer(scenario.dtype, device));
  // Reading back ends the open encoder, which the clone could otherwise join.
  source.cpu();
  auto before = device_counts(device)->encoders;
  auto clone = scenario.derive.apply(source);
  if (device_counts(device)->encoders == before) {
    return Outcome::fail("no device copy", "the clone opened no encoder");
  }
  return Outcome::pass();
}

void add_cases(
    const Scenario& scenario,
    bool shares,
    std::vector<Case>& cases) {
  const std::string dtype(long_name(scenario.dtype));
  auto add = [&](const char* check, auto run) {
    cases.push_back(
        {fmt::format(
             "aliasing/{}/{}/{}/{}", scenario.derive.name, check, dtype,
             scenario.source.name),
         scenario.derive.op, dtype, run});
  };
  for (const auto& write : kWrites) {
    add(write.name, [=](const Context& context) {
      return check_writes(scenario, write, shares, context.device);
    });
  }
  if (!shares) {
    add("encoders", [=](const Context& context) {
      return check_copied_on_device(scenario, context.device);
    });
  }
}

std::vector<Case> cases_of(const Plan& /*plan*/, const std::string& group) {
  bool shares = group == "views";
  std::vector<Case> cases;
  for (const auto& derive : shares ? std::span<const Step>(kViews)
                                   : std::span<const Step>(kClones)) {
    for (const auto dtype : {at::kFloat, at::kHalf, at::kBFloat16, at::kLong}) {
      for (const auto& source : kSources) {
        add_cases({derive, source, dtype}, shares, cases);
      }
    }
  }
  return cases;
}

const bool registered = register_suite({
    .name = "aliasing",
    .summary = "clones own their memory; detach and alias share it",
    .groups = [] { return std::vector<std::string>{"clones", "views"}; },
    .cases = cases_of,
});

} // namespace
} // namespace mpsgate::suites
