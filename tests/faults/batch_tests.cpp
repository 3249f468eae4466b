#include "harness/engine/check/batch.h"

#include <ATen/ATen.h>

#include "harness/engine/calls/case_id.h"
#include "tests/faults/faulty_device.h"

namespace mpsgate::engine {
namespace {

bool copies_from_an_offset(const Invocation& call) {
  auto source = call.tensor("src");
  return !source.is_cpu() && !call.tensor("self").is_cpu() &&
      source.storage_offset() > 0;
}

bool is_transfer(const Invocation& call) {
  return call.tensor("src").is_cpu() != call.tensor("self").is_cpu();
}

const bool has_copy_faults = register_faults({
    {"test-transfers", "", {{{"copy"}, is_transfer, [](Invocation&) {}}}},
    {"test-wrong-copy",
     "",
     {{{"copy"}, copies_from_an_offset, misreads("src", without_offset)}}},
    {"test-refused-copy",
     "",
     {{{"copy"}, copies_from_an_offset, raises("no")}}},
});

class Batches : public FaultyDevice {
 protected:
  void expect_all_to_pass() {
    std::vector<Call> calls;
    for (const char* id :
         {"neg(self=i8[3])",
          "mul.Tensor(self=c64[2,3]:transposed0,other=f16[3])",
          "sin(self=f32[5]:offset3:grad)/grad", "abs(self=i64[0,2])",
          "exp(self=bf16[4,3])/out:stepped1"}) {
      calls.push_back(parse_id(id));
    }
    for (std::size_t i = 0; i < calls.size(); ++i) {
      batch_.add(i, calls[i], target_of(calls[i].op));
    }
    ASSERT_FALSE(batch_.launch([] {}));
    ASSERT_FALSE(batch_.collect());
    for (std::size_t i = 0; i < calls.size(); ++i) {
      ASSERT_TRUE(batch_.has(i));
      EXPECT_EQ(batch_.judge(i).verdict, Verdict::kPass) << to_id(calls[i]);
    }
  }

  Batch batch_{context()};
};

TEST_F(Batches, NeedOneUploadAndOneReadBack) {
  enable("test-transfers");
  expect_all_to_pass();
  EXPECT_FALSE(batch_.copies_failed());
  EXPECT_EQ(mpsgate_faults_fired(), 2);
}

TEST_F(Batches, BlameNoOpForAWrongCopy) {
  enable("test-wrong-copy");
  expect_all_to_pass();
  EXPECT_TRUE(batch_.copies_failed());
}

TEST_F(Batches, BlameNoOpForARefusedCopy) {
  enable("test-refused-copy");
  expect_all_to_pass();
  EXPECT_TRUE(batch_.copies_failed());
}

TEST_F(Batches, KeepBackWhatTheDeviceMustNotGet) {
  Context careful = context();
  careful.send_invalid_calls = false;
  Batch batch(careful);
  Call wrapped = parse_id("take(self=f32[5],index=i64[2]{1,-1})");
  Call refused = parse_id("take(self=f32[5],index=i64[1]{9})");
  batch.add(0, wrapped, target_of("take"));
  batch.add(1, refused, target_of("take"));
  EXPECT_FALSE(batch.has(0));
  EXPECT_FALSE(batch.launch([] {}));
  EXPECT_FALSE(batch.collect());
  EXPECT_EQ(batch.judge(1).verdict, Verdict::kSkip);
}

} // namespace
} // namespace mpsgate::engine
