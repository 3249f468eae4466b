#include <climits>

#include "tests/simulator/shader_runs.h"

namespace mpsgate::simulator::shader_runs {
namespace {

// Each test runs on a kernel's plain build, and on its optimised one.
class ShaderBuild : public testing::TestWithParam<bool> {
 protected:
  static Dispatch build(const std::string& body, unsigned threads = 1) {
    // A source of its own keeps the plain run from finding the other's build.
    Dispatch dispatch =
        dispatch_of(kernel_of(body) + (GetParam() ? ";" : ""), threads);
    if (GetParam()) {
      optimised_ = &load_optimised(*dispatch.module, *dispatch.kernel);
    }
    return dispatch;
  }

  static Ints run(const Dispatch& dispatch, Ints data) {
    data = run_over(dispatch, std::move(data));
    // A module gets its services when it first runs.
    EXPECT_NE((GetParam() ? optimised_ : dispatch.module)->services, nullptr);
    return data;
  }

 private:
  static inline const abi::Module* optimised_ = nullptr;
};

INSTANTIATE_TEST_SUITE_P(Optimised, ShaderBuild, testing::Bool());

TEST_P(ShaderBuild, BoundsAreExactToTheByte) {
  Dispatch dispatch = build("d[i] += 1;", 4);
  Ints data(4);
  dispatch.buffers[0].whole = bytes_of(data);
  run_dispatch(dispatch);
  EXPECT_THAT(data, Each(1));
  // The same addresses, which were allowed a moment ago.
  dispatch.buffers[0].whole = bytes_of(data).first(15);
  EXPECT_THAT(
      [&] { run_dispatch(dispatch); },
      ThrowsMessage<InvalidAccess>(HasSubstr("thread (3, 0, 0)")));
  EXPECT_THAT(data, ElementsAre(2, 2, 2, 1));
}

TEST_P(ShaderBuild, ChecksEveryFormOfAccess) {
  for (const char* body :
       {"int unused = d[4];", "d[1 - int(i)] = 0;",
        "int4 v = ((device int4*)d)[i];", "d[0] = ((constant int2*)d)[2][i];",
        "((device int2*)d)[2] += 1;",
        "atomic_load_explicit((device atomic_int*)d + 4, {});"}) {
    const Dispatch dispatch = build(body, 3);
    EXPECT_THROW(run(dispatch, Ints(4)), InvalidAccess) << body;
  }
}

TEST_P(ShaderBuild, ShiftCountsWrap) {
  const char* body = R"(
      d[1] = d[0] << (d[1] | 32);
      d[2] = long(d[0]) >> (d[2] | 64);)";
  EXPECT_THAT(run(build(body), {8, 1, 2}), ElementsAre(8, 16, 2));
}

TEST_P(ShaderBuild, RefusesDivisionsWithNoValue) {
  const Dispatch dispatch = build("d[0] = d[0] / d[1] + 7u % uint(d[2]);");
  EXPECT_THROW(run(dispatch, {1, 0, 1}), NotModelled);
  EXPECT_THROW(run(dispatch, {1, 1, 0}), NotModelled);
  EXPECT_THROW(run(dispatch, {INT_MIN, -1, 1}), NotModelled);
  EXPECT_THAT(run(dispatch, {6, -1, 4}), ElementsAre(-3, -1, 4));
}

TEST_P(ShaderBuild, KeepsMetalsArithmetic) {
  const char* body = R"(
      d[0] = half(d[0]) + 1.0h + 1.0h;
      d[1] = bfloat(half(d[1])) + 1.0bf + 1.0bf;
      d[2] = d[2] + 1 > d[2];
      d[3] = int(NAN * d[3]);
      d[4] = signbit(max(-float(d[4]), 0.0f));)";
  EXPECT_THAT(
      run(build(body), {2048, 256, INT_MAX, 1, 0}),
      ElementsAre(2048, 256, 0, 0, 1));
}

TEST_P(ShaderBuild, ABfloatNanKeepsItsSign) {
  const char* body = "d[0] = copysign(3.0bf, as_type<bfloat>(ushort(d[0])));";
  EXPECT_THAT(run(build(body), {0xffc1}), ElementsAre(-3));
}

TEST_P(ShaderBuild, AVectorMayBeMisaligned) {
  const char* body = R"(
      struct Local {
        static int low_bits(device int4& v) { return ulong(&v) % 8; }
      };
      device int4& v = *(device int4*)(d + 1);
      v *= 2;
      d[0] = Local::low_bits(v);)";
  EXPECT_THAT(run(build(body), counting(5)), ElementsAre(4, 2, 4, 6, 8));
}

TEST(ShaderOptimiser, ALargeGridIsOptimisedAndOnlyItsKernel) {
  Dispatch dispatch = dispatch_of(
      "kernel void other() {} template <int N> kernel void f() {}"
      "template [[host_name(\"f1\")]] kernel void f<1>();" +
          kernel_of("d[0] += 1;"),
      1000);
  dispatch.grid = {1500, 700, 2};
  EXPECT_THAT(run_over(dispatch, {0}), ElementsAre(1500 * 700 * 2));
  const abi::Module& optimised =
      load_optimised(*dispatch.module, *dispatch.kernel);
  EXPECT_NE(optimised.services, nullptr);
  EXPECT_THAT(kernel_names(optimised), ElementsAre("k"));
}

TEST(ShaderOptimiser, KnowsWhichLibrariesWait) {
  EXPECT_EQ(library_of(kernel_of("int simd_size = 32;")).waits, nullptr);
  for (const char* body :
       {"simd_any(true);", "threadgroup_barrier(mem_flags::mem_none);",
        "simdgroup_float8x8 m; simdgroup_load(m, (device float*)d);"}) {
    EXPECT_NE(library_of(kernel_of(body)).waits, nullptr) << body;
  }
}

} // namespace
} // namespace mpsgate::simulator::shader_runs
