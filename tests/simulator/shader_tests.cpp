#include <ATen/ATen.h>

#include "fixtures/counters.h"
#include "fixtures/metal/metal.h"
#include "fixtures/simulator/chip.h"
#include "tests/simulator/errors.h"
#include "tests/simulator/shader_runs.h"

namespace mpsgate::simulator::shader_runs {
namespace {

using testing::ElementsAreArray;
using testing::IsEmpty;

// Runs kernel `k` over a buffer that holds 0, 1, 2 and so on.
Ints run(
    const std::string& source,
    std::int64_t size,
    const std::vector<std::int64_t>& threads,
    const std::vector<std::int64_t>& group = {}) {
  const at::Tensor data = at::arange(size, at::kInt).to(at::kMPS);
  const auto library = metal::compile(
      "#include <metal_stdlib>\nusing namespace metal;\n" + source);
  metal::launch(metal::build_kernel(library, "k"), {{data}, threads, group});
  const at::Tensor host = data.cpu();
  return {host.data_ptr<int>(), host.data_ptr<int>() + size};
}

Ints run_body(const std::string& body, std::int64_t size) {
  return run(kernel_of(body), size, {size});
}

class Shader : public testing::Test {
  void SetUp() override {
    select_chip("m4");
    fixtures::take_device_notes(at::kMPS);
  }
};

TEST_F(Shader, InactiveLanesFollowTheChip) {
  const char* body = "d[i] = simd_shuffle_down(d[i], 8);";
  Ints zeros(22);
  std::iota(zeros.begin(), zeros.begin() + 14, 8);
  Ints own = zeros;
  std::iota(own.begin() + 14, own.end(), 14);
  EXPECT_THAT(run_body(body, 22), ElementsAreArray(zeros));
  select_chip("m1");
  EXPECT_THAT(run_body(body, 22), ElementsAreArray(own));
  EXPECT_THROW(select_chip("m3"), std::invalid_argument);
}

TEST_F(Shader, ReportsOnlyAResultThatDependsOnAnInactiveLane) {
  const char* guarded =
      "int v = simd_shuffle_down(d[i], 1); d[i] += i < 2 ? v : 0;";
  EXPECT_THAT(run_body(guarded, 3), ElementsAre(1, 3, 2));
  EXPECT_THAT(fixtures::take_device_notes(at::kMPS), IsEmpty());
  // On this chip the zero does no harm, but nothing promises it.
  EXPECT_THAT(
      run_body("d[i] = max(d[i], simd_shuffle_down(d[i], 1));", 3),
      ElementsAre(1, 2, 2));
  EXPECT_THAT(
      fixtures::take_device_notes(at::kMPS),
      ElementsAre("the result depends on an inactive lane"));
}

TEST_F(Shader, SimdFunctionsCoverTheActiveLanesOfOneGroup) {
  const Ints sums = run_body("if (i % 2 == 1) { d[i] = simd_sum(d[i]); }", 36);
  EXPECT_EQ(sums[1], 16 * 16);
  EXPECT_EQ(sums[2], 2);
  EXPECT_EQ(sums[35], 33 + 35);
}

TEST_F(Shader, BarriersOrderThreadgroupMemory) {
  const char* reverse = R"(
      kernel void k(device int* d, uint i [[thread_position_in_grid]],
                    uint j [[thread_position_in_threadgroup]],
                    uint n [[threads_per_threadgroup]]) {
        threadgroup int shared[64];
        threadgroup int* mine = shared + j;
        *mine = d[i];
        threadgroup_barrier(mem_flags::mem_threadgroup);
        d[i] = shared[n - 1 - j];
      })";
  const Ints reversed = run(reverse, 100, {100}, {64});
  EXPECT_EQ(reversed[0], 63);
  EXPECT_EQ(reversed[63], 0);
  EXPECT_EQ(reversed[64], 99); // the last group has 36 threads
}

TEST_F(Shader, ThreadgroupMemoryStartsAsJunk) {
  EXPECT_THAT(
      run_body("threadgroup int unset; d[i] = unset;", 1), ElementsAre(-1));
}

TEST_F(Shader, GridsHaveThreeDimensions) {
  const char* label = R"(
      kernel void k(device int* d, uint3 p [[thread_position_in_grid]],
                    ushort3 g [[threadgroup_position_in_grid]]) {
        d[p.x + 3 * p.z] = 10 * g.x + g.z;
      })";
  EXPECT_THAT(
      run(label, 6, {3, 1, 2}, {2, 1, 1}), ElementsAre(0, 0, 10, 1, 1, 11));
}

TEST_F(Shader, ReportsAnAccessOutsideABufferAndRecovers) {
  EXPECT_THAT(
      [] { run_body("d[i] = d[i + 1];", 4); }, Raises("Invalid device load"));
  EXPECT_THAT(
      [] { run_body("d[int(i) - 1] = 0;", 4); },
      Raises("Invalid device store"));
  EXPECT_THAT(
      [] {
        run_body("int4 v = *reinterpret_cast<device int4*>(d); d[0] = v.x;", 3);
      },
      Raises("Invalid device load"));
  EXPECT_THAT(run_body("d[i] = d[i + 1] * 0;", 0), IsEmpty());
  EXPECT_THAT(run_body("d[i] += 1;", 2), ElementsAre(1, 2));
}

TEST_F(Shader, ALibraryKnowsItsOwnExtent) {
  const auto& module = load_library("kernel void k() {}");
  EXPECT_GT(module.image_end - module.image_begin, 0);
  EXPECT_LT(module.image_end - module.image_begin, 1 << 20);
}

TEST_F(Shader, HasMetalsArithmetic) {
  const char* body = R"(
      if (i > 0) { return; }
      d[0] = 2048.0h + 1.0h + 1.0h;
      d[1] = bfloat(257.0);
      d[2] = sizeof(1.0);
      d[3] = int(NAN * d[3]);
      int4 v = int4(int2(1, 2), 3, 4) * 2;
      v.wx = v.xy;
      d[4] = v.x * 10 + v.w;)";
  EXPECT_THAT(run_body(body, 5), ElementsAre(2048, 256, 4, 0, 42));
}

TEST_F(Shader, LiteralsAreFloatsInTemplatesToo) {
  const char* source = R"(
      template <typename T> int size(T x) { return sizeof(x * 0.5 + 1e3 - 2.); }
      kernel void k(device int* d) { d[0] = size(1.0f); })";
  EXPECT_THAT(run(source, 1, {1}), ElementsAre(4));
}

TEST_F(Shader, BindsByAttributeAndByOrder) {
  const char* source = R"(
      namespace inner {
      template <typename T, int N>
      [[kernel]] void fill(uint i [[thread_position_in_grid]], device T* d [[buffer(0)]]) {
        d[i] = N;
      }
      #define INSTANCE(name, ...) \
        template [[host_name(#name)]] [[kernel]] decltype(fill<__VA_ARGS__>) fill<__VA_ARGS__>;
      INSTANCE(other, int, 3)
      INSTANCE(k, int, 7)
      })";
  EXPECT_THAT(run(source, 2, {2}), ElementsAre(7, 7));
}

TEST_F(Shader, RefusesWhatMetalRefuses) {
  EXPECT_THAT(
      [] { run_body("d[i] = max(1, long(i));", 1); }, Raises("is ambiguous"));
  EXPECT_THAT(
      [] { run_body("d[i] = simd_sum(long(i));", 1); },
      Raises("no matching function"));
  EXPECT_THAT(
      [] { run_body("double x = 1;", 1); },
      Raises("'double' is not supported"));
  EXPECT_THAT(
      [] { run_body("d[i] = tmp0;", 1); },
      testing::AllOf(
          Raises("program_source:3:"), testing::Not(Raises("does not model"))));
}

TEST_F(Shader, NamesWhatItCannotModel) {
  for (const char* body :
       {"sampler s;", "d[i] = metal::quad_sum(d[i]);", "d[i] = float4(1).r;",
        "d[i] = 1 / d[i];",
        "if (i == 0) { d[i] = simd_sum(1); } else { d[i] = simd_sum(2); }"}) {
    EXPECT_THAT(
        [&] { run_body(body, 2); }, Raises("the simulator does not model"))
        << body;
  }
  EXPECT_THAT(
      [] {
        run("kernel void k(texture2d<float> t [[texture(0)]]) {}", 1, {1});
      },
      Raises("does not model the attribute [[texture]]"));
}

} // namespace
} // namespace mpsgate::simulator::shader_runs
