#include <ATen/ATen.h>
#include <fmt/format.h>

#include "fixtures/counters.h"
#include "fixtures/metal/metal.h"
#include "harness/engine/calls/case_id.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/check/check.h"
#include "suites/shared/metal_suite.h"

namespace mpsgate::suites::pipeline {
namespace {

constexpr const char* kAbsent = "no_such_kernel";

// pytorch/pytorch#116938
Outcome missing_kernel(const Context&, Twin twin) {
  const metal::Library library = metal::compile(metal::kernel_source("lookup"));
  metal::build_kernel(library, "present", twin);
  return expect_error(
      kAbsent, [&] { metal::build_kernel(library, kAbsent, twin); });
}

Outcome missing_kernel_in_torch(const Context&, Twin) {
  const std::string source = metal::kernel_source("lookup");
  if (!metal::look_up_through_torch(source, "present")) {
    return Outcome::skip("this torch has no kernel lookup of its own");
  }
  return expect_error(
      kAbsent, [&] { metal::look_up_through_torch(source, kAbsent); });
}

Outcome failed_compile(const Context&, Twin twin) {
  return expect_error("never_declared", [&] {
    metal::compile(
        "kernel void bad(device int* out) { *out = never_declared; }", twin);
  });
}

Outcome failed_build(const Context&, Twin twin) {
  const metal::Library library = metal::compile(metal::kernel_source("lookup"));
  return expect_error(
      "greedy", [&] { metal::build_kernel(library, "greedy", twin); });
}

// A call for which torch has had no kernel. It may refuse, but not die.
MetalCase no_kernel(const char* op, const char* id) {
  return {
      .id = std::string("no-kernel/") + op,
      .op = op,
      .dtype = "int64",
      .run = [id](
                 const Context& context,
                 Twin) { return check(parse_id(id), context); },
      .needs_metal = false};
}

std::vector<MetalCase> error_cases(Level) {
  return {
      {"missing-kernel", "", "", missing_kernel, true},
      {"missing-kernel-in-torch", "", "", missing_kernel_in_torch},
      {"failed-compile", "", "", failed_compile, true},
      {"failed-build", "", "", failed_build, true},
      // pytorch/pytorch#166216 and #84995
      no_kernel("hypot", "hypot(self=i64[4],other=i64[4])"),
      no_kernel(
          "div",
          "div.Scalar_mode(self=i64[4],other=3,rounding_mode=\"floor\")"),
  };
}

// Since pytorch/pytorch#99855, one cached pipeline serves many indexing calls.
// A key that leaves something out shows only when a different call came first.

constexpr std::int64_t kSide = 7;
constexpr std::int64_t kPicked = 5;

enum class Access : std::uint8_t { kRead, kPut, kAccumulate };

// What a pipeline may be specialised for.
struct Shape {
  Access access;
  at::ScalarType dtype;
  at::ScalarType index_dtype;
  int index_count;
};

std::string name_of(const Shape& shape) {
  constexpr std::array kAccesses{"index", "index_put", "accumulate"};
  return fmt::format(
      "{}-{}-by-{}x{}", kAccesses.at(static_cast<std::size_t>(shape.access)),
      long_name(shape.dtype), shape.index_count, long_name(shape.index_dtype));
}

Call call_of(const Shape& shape) {
  // Without accumulation, a repeated index has no defined result.
  const Pattern pattern =
      shape.access == Access::kPut ? Pattern::kDistinct : Pattern::kUniform;
  const Operand index{
      shape.index_dtype, {kPicked}, {}, {pattern, 0, kSide - 1}};
  Call call{
      "index.Tensor",
      {{"self", Operand{shape.dtype, {kSide, kSide, kSide}}},
       {"indices", OperandList(shape.index_count, index)}}};
  if (shape.access != Access::kRead) {
    std::vector<std::int64_t> sizes(4 - shape.index_count, kSide);
    sizes[0] = kPicked;
    call.op = "index_put";
    call.arguments.push_back({"values", Operand{shape.dtype, sizes}});
    call.arguments.push_back(
        {"accumulate", c10::IValue(shape.access == Access::kAccumulate)});
  }
  return call;
}

std::vector<Shape> all_shapes() {
  std::vector<Shape> shapes;
  for (const Access access :
       {Access::kRead, Access::kPut, Access::kAccumulate}) {
    for (const at::ScalarType dtype : kMpsDtypes) {
      for (const at::ScalarType index_dtype : {at::kInt, at::kLong}) {
        for (const int count : {1, 2, 3}) {
          shapes.push_back({access, dtype, index_dtype, count});
        }
      }
    }
  }
  return shapes;
}

int differences(const Shape& a, const Shape& b) {
  return int{a.access != b.access} + int{a.dtype != b.dtype} +
      int{a.index_dtype != b.index_dtype} + int{a.index_count != b.index_count};
}

// As if the pipeline that was built for `earlier`'s index width ran again.
Target with_stale_pipeline(Target target, at::ScalarType earlier) {
  target.on_device = [earlier, run = target.on_device](Stack& stack) {
    c10::List<std::optional<at::Tensor>> indices;
    for (const c10::IValue& index : stack[1].toListRef()) {
      const at::Tensor& given = index.toTensor();
      const at::Tensor padded = at::cat({given, given}).view(earlier);
      indices.push_back(padded.narrow(0, 0, kPicked).clamp(0, kSide - 1));
    }
    stack[1] = indices;
    run(stack);
  };
  return target;
}

Outcome
check_after(Shape shape, Shape earlier, const Context& context, Twin twin) {
  Call call = call_of(shape);
  call.earlier = std::make_shared<Call>(call_of(earlier));
  if (twin == Twin::kCorrect) {
    return check(call, context);
  }
  return check(
      call, with_stale_pipeline(target_of(call.op), earlier.index_dtype),
      context);
}

// The twin builds a pipeline for every call, as torch did before its cache.
Outcome check_repeats(Shape shape, const Context& context, Twin twin) {
  if (!device_counts(context.device)) {
    return Outcome::skip("the device does not count pipeline builds");
  }
  const Call call = call_of(shape);
  Target target = target_of(call.op);
  if (twin == Twin::kBroken) {
    target.on_device = [run = target.on_device](Stack& stack) {
      metal::build_kernel(
          metal::compile(metal::kernel_source("lookup")), "present");
      run(stack);
    };
  }
  constexpr int kRepeats = 3;
  Outcome outcome = check(call, target, context);
  const std::int64_t before = device_counts(context.device)->pipeline_builds;
  for (int i = 0; i < kRepeats && outcome.verdict == Verdict::kPass; ++i) {
    outcome = check(call, target, context);
  }
  const std::int64_t built =
      device_counts(context.device)->pipeline_builds - before;
  if (outcome.verdict == Verdict::kPass && built > 0) {
    return Outcome::fail(
        "pipeline builds",
        fmt::format("{} repeats built {} pipelines", kRepeats, built));
  }
  return outcome;
}

// Every order of two calls that differ in one respect. The quick level varies
// the dtype only with a single int64 index, and smoke does not vary it.
std::vector<MetalCase> indexing_cases(Level level) {
  const std::vector<Shape> shapes = all_shapes();
  std::vector<MetalCase> cases;
  for (const Shape& shape : shapes) {
    const auto add = [&](std::string id, auto run, bool has_twin) {
      cases.push_back(
          {std::move(id), shape.access == Access::kRead ? "index" : "index_put",
           long_name(shape.dtype), run, has_twin, false});
    };
    if (level == Level::kSmoke && shape.dtype != at::kFloat) {
      continue;
    }
    add(name_of(shape) + "/repeats", std::bind_front(check_repeats, shape),
        true);
    const bool varies_dtype = level == Level::kFull ||
        (level == Level::kQuick && shape.index_count == 1 &&
         shape.index_dtype == at::kLong);
    for (const Shape& earlier : shapes) {
      if (differences(shape, earlier) == 1 &&
          (varies_dtype || earlier.dtype == shape.dtype)) {
        add(fmt::format("{}/after-{}", name_of(shape), name_of(earlier)),
            std::bind_front(check_after, shape, earlier),
            earlier.index_dtype != shape.index_dtype);
      }
    }
  }
  return cases;
}

const bool kRegistered = register_metal_suite(
    "pipeline",
    "errors in building Metal pipelines, and the cache that holds them",
    {{"errors", error_cases}, {"indexing", indexing_cases}});

} // namespace
} // namespace mpsgate::suites::pipeline
