#include "fixtures/metal/sources.h"
#include "harness/engine/calls/case_id.h"
#include "harness/engine/check/check.h"
#include "suites/pipeline/groups.h"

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

} // namespace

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

} // namespace mpsgate::suites::pipeline
