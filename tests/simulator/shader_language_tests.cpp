#include "tests/simulator/shader_runs.h"

namespace mpsgate::simulator::shader_runs {
namespace {

TEST(ShaderLanguage, PackedVectorsHaveNoPaddingAndComputeLikeOthers) {
  const char* body = R"(
      device packed_int3* p = (device packed_int3*)d;
      packed_int3 product = p[0] * p[1];
      product += int3(100) + p[0];
      p[1] = product;
      d[0] = sizeof(packed_int3) * 10 + alignof(packed_float4);
      d[1] = long3(p[1]).z;
      d[2] = dot(packed_float2(3, 4), float2(1, 10)) + abs(packed_int2(-1)).y;)";
  EXPECT_THAT(results_of(body, 6), ElementsAre(124, 112, 44, 100, 105, 112));
}

TEST(ShaderLanguage, HasCrossProductsAndVectorLogic) {
  const char* body = R"(
      *(device packed_int3*)d = int3(cross(float3(1, 2, 3), float3(4, 5, 7)));
      d[3] = any(int2(0, 1) > 0) + 2 * all(int2(0, 1) > 0) + 4 * all(!int2(0));
      d[4] = (uchar2(1) << uchar2(9)).x;
      d[5] = (~int2(5)).y;)";
  EXPECT_THAT(results_of(body, 6), ElementsAre(-1, 5, -3, 5, 2, -6));
}

TEST(ShaderLanguage, MatricesAreStoredByColumn) {
  const char* body = R"(
      float2x3 m(1, 2, 3, 4, 5, 6);
      d[0] = m[1][0];
      d[1] = (m * float2(1, 10)).z;
      d[2] = (float3(1, 10, 100) * m).y;
      d[3] = (m * float2x2(float2(0, 1), float2(2, 0)))[1][2];
      d[4] = float2x2(7)[1][1] + float2x2(7)[0][1];
      d[5] = sizeof(m);)";
  EXPECT_THAT(results_of(body, 6), ElementsAre(4, 63, 654, 6, 7, 32));
}

// Three matrices in rows of 8, with the third overwritten.
Ints run_matrices(const std::string& body) {
  return run_over(
      dispatch_of(
          kernel_of(
              R"(
          threadgroup float m[192];
          for (int j = i; j < 192; j += 32) { m[j] = d[j]; }
          simdgroup_float8x8 a, b, c;)" +
              body + R"(
          for (int j = i; j < 192; j += 32) { d[j] = m[j]; })"),
          32),
      counting(192));
}

TEST(ShaderLanguage, SimdgroupMatricesMultiplyAndAccumulate) {
  const Ints found = run_matrices(R"(
      simdgroup_load(a, m);
      simdgroup_load(b, m, 8, ulong2(0, 8), true);
      c = make_filled_simdgroup_matrix<float, 8>(5.0f);
      simdgroup_multiply_accumulate(c, a, b, c);
      simdgroup_multiply(c, c, simdgroup_float8x8(2.0f));
      simdgroup_store(c, m + 128);)");
  for (int i = 0; i < 64; ++i) {
    int sum = 5;
    for (int k = 0; k < 8; ++k) {
      sum += (i / 8 * 8 + k) * (64 + i % 8 * 8 + k);
    }
    EXPECT_EQ(found[128 + i], 2 * sum) << i;
  }
}

TEST(ShaderLanguage, EachLaneHoldsTwoNeighboursOfASimdgroupMatrix) {
  const Ints found = run_matrices(
      "c.thread_elements() = float2(i, 100 + i); simdgroup_store(c, m);");
  const auto row = [&](std::ptrdiff_t index) {
    return Ints(found.begin() + 8 * index, found.begin() + 8 * (index + 1));
  };
  EXPECT_THAT(row(0), ElementsAre(0, 100, 1, 101, 8, 108, 9, 109));
  EXPECT_THAT(row(3), ElementsAre(6, 106, 7, 107, 14, 114, 15, 115));
  EXPECT_THAT(row(5), ElementsAre(18, 118, 19, 119, 26, 126, 27, 127));
}

TEST(ShaderLanguage, SimdGroupsKeepPaceThroughMatrixOperations) {
  const char* body = R"(
      threadgroup float m[128];
      simdgroup_store(make_filled_simdgroup_matrix<float, 8>(3), m + i / 32 * 64);
      d[i] = m[127 - i];)";
  EXPECT_THAT(run_over(dispatch_of(kernel_of(body), 64), Ints(64)), Each(3));
}

TEST(ShaderLanguage, NextafterStepsAHalfButWidensABfloat) {
  const char* body = R"(
      d[0] = as_type<ushort>(nextafter(1.0h, 2.0h));
      d[1] = as_type<ushort>(nextafter(-1.0h, 2.0h));
      d[2] = as_type<ushort>(nextafter(0.0h, -1.0h));
      d[3] = isnan(nextafter(1.0h, half(NAN)));
      d[4] = as_type<int>(nextafter(1.0f, 0.0f));
      d[5] = as_type<int>(nextafter(1.0bf, 2.0bf));)";
  EXPECT_THAT(
      results_of(body, 6),
      ElementsAre(0x3c01, 0xbbff, 0x8001, 1, 0x3f7fffff, 0x3f800001));
}

TEST(ShaderLanguage, CastsBetweenHalfAndBfloat) {
  const std::string source =
      "template <class To, class From> To cast(From x) { return "
      "static_cast<To>(x); }" +
      kernel_of(R"(
          d[0] = bfloat(259.0h);
          d[1] = (half)cast<bfloat>(half(bfloat(3.0h +
                                                4.0h)));
          d[2] = cast<long>(16777217);
          d[3] = bfloat2(half2(259.0h)).y;)");
  EXPECT_THAT(
      run_over(dispatch_of(source), Ints(4)),
      ElementsAre(260, 7, 16777217, 260));
  EXPECT_THAT(
      [] { results_of("d[0] = bfloat(1.0h);\nhalf h = 1.0bf;", 1); },
      ThrowsMessage<CompileError>(HasSubstr("program_source:3:")));
}

TEST(ShaderLanguage, AShaderMayDefineBfloatFunctions) {
  const std::string source =
      "using metal::max; bfloat max(bfloat a, bfloat b) { return 9; }" +
      kernel_of("d[0] = max(1.0bf, 2.0bf);");
  EXPECT_THAT(run_over(dispatch_of(source), {0}), ElementsAre(9));
}

TEST(ShaderLanguage, FindsOverloadedKernelTemplatesByName) {
  const char* source = R"(
      template <class T> kernel void f(device T* d) { d[0] = 7; }
      template <class T> kernel void f(device T* d, uint n [[threads_per_grid]]) { d[0] = n; }
      template [[host_name("one")]] kernel void f<int>(device int*);
      template [[host_name("two")]] kernel void f(device int* d [[buffer(0)]], uint);
      kernel void three() {})";
  EXPECT_THAT(
      kernel_names(library_of(source)), ElementsAre("one", "two", "three"));
  EXPECT_THAT(run_over(dispatch_of(source, 2, "one"), {0}), ElementsAre(7));
  EXPECT_THAT(run_over(dispatch_of(source, 2, "two"), {0}), ElementsAre(2));
}

TEST(ShaderLanguage, AThreadLimitMayDependOnTemplateArguments) {
  const char* source = R"(
      template <class T, int Groups = 2>
      [[kernel, max_total_threads_per_threadgroup(Groups * 32)]] void f(device T*) {}
      template [[host_name("k")]] [[kernel]] decltype(f<int, 3>) f<int, 3>;)";
  EXPECT_EQ(dispatch_of(source).kernel->max_threads, 96);
}

TEST(ShaderLanguage, ArgumentBuffersHoldAnAddressPerIdAndReachResidentBuffers) {
  Dispatch dispatch = dispatch_of(R"(
      template <class T> struct Arguments {
        array<device T*, 2> pair [[id(1)]];
        device T* more [[id(4)]] [2];
        [[id(7)]] device T* last;
      };
      kernel void k(constant Arguments<int>& a) { *a.last = *a.pair[1] + *a.more[1]; })");
  Ints data{10, 5, 0};
  std::vector<int*> addresses(8);
  addresses[2] = data.data();
  addresses[5] = &data[1];
  addresses[7] = &data[2];
  dispatch.buffers[0].whole = bytes_of(addresses);
  EXPECT_THROW(run_dispatch(dispatch), InvalidAccess);
  dispatch.resident = {bytes_of(data)};
  run_dispatch(dispatch);
  EXPECT_EQ(data[2], 15);
  EXPECT_THROW(
      library_of("struct A { device int* a; device int* b [[id(3)]]; };"),
      NotModelled);
}

TEST(ShaderLanguage, ARerunWithPoisonLeavesResidentBuffersAlone) {
  Dispatch dispatch = dispatch_of(R"(
      struct A { device int* d; };
      kernel void k(constant A& a) { *a.d += 1 + simd_shuffle_down(0, 1); })");
  Ints data{0};
  std::vector<int*> addresses{data.data()};
  dispatch.buffers[0].whole = bytes_of(addresses);
  dispatch.resident = {bytes_of(data)};
  EXPECT_TRUE(run_dispatch(dispatch));
  EXPECT_EQ(data[0], 1);
}

TEST(ShaderLanguage, HasTypeTraitsAndVectorLimits) {
  const char* body = R"(
      d[0] = is_same<remove_cv_t<const int>, remove_reference_t<thread int&>>::value;
      d[1] = integral_constant<int, 4>{} * 2;
      d[2] = make_unsigned_t<char>(-1);
      d[3] = is_floating_point<half2>::value + 2 * is_arithmetic_v<device int*>;
      d[4] = numeric_limits<short2>::max().y;)";
  EXPECT_THAT(results_of(body, 5), ElementsAre(1, 8, 255, 1, 32767));
}

TEST(ShaderLanguage, DefinitionsMayDifferOnlyInAnAddressSpace) {
  const std::string first = "int get(device int* p) { return *p + 1; }";
  const std::string source = "namespace a {" + first +
      "int get(thread int* p) { return *p + 1; } }" +
      "namespace b { int get(threadgroup int* p) { return *p + 1; } }" +
      kernel_of("d[0] = a::get(d) + b::get(d);");
  EXPECT_THAT(run_over(dispatch_of(source), {1}), ElementsAre(4));
  EXPECT_THROW(library_of(first + first), CompileError);
}

TEST(ShaderLanguage, CommentsAndDirectivesArePreprocessed) {
  for (const char* body :
       {"d[0] = 1; // double\n", "d[0] = 1; /* double */",
        "\n#if 0\ndouble\n#endif\nd[0] = 1;"}) {
    EXPECT_THAT(results_of(body, 1), ElementsAre(1)) << body;
  }
}

} // namespace
} // namespace mpsgate::simulator::shader_runs
