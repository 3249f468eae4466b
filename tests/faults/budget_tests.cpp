// The oracles from both sides: what a correct GPU may do passes, and what is
// only a little more wrong fails.

#include <ATen/ATen.h>

#include "harness/engine/calls/case_id.h"
#include "harness/engine/check/check.h"
#include "tests/faults/faulty_device.h"

namespace mpsgate::engine {
namespace {

struct Injection {
  const char* fault;
  const char* call;
};

class Budget : public FaultyDevice {
 protected:
  struct Run {
    Outcome outcome;
    std::vector<at::Tensor> results;
  };

  static Run run(const char* id) {
    Run run;
    auto call = parse_id(id);
    auto target = target_of(call.op);
    target.on_device = [&, kernel = target.on_device](Stack& stack) {
      kernel(stack);
      run.results.clear();
      for (const auto& result : stack) {
        run.results.push_back(result.toTensor().cpu());
      }
    };
    run.outcome = check(call, target, context());
    return run;
  }

  static void expect_verdict(
      std::span<const Injection> injections,
      Verdict verdict) {
    for (const auto& [fault, call] : injections) {
      SCOPED_TRACE(std::string(fault) + " on " + call);
      mpsgate_faults_disable();
      auto clean = run(call);
      EXPECT_EQ(clean.outcome.verdict, Verdict::kPass);
      enable(fault);
      auto faulty = run(call);
      EXPECT_FALSE(std::ranges::equal(clean.results, faulty.results, at::equal))
          << "the fault changed nothing";
      EXPECT_EQ(faulty.outcome.verdict, verdict) << faulty.outcome.detail;
    }
  }
};

TEST_F(Budget, LegalDifferencesPass) {
  constexpr Injection kLegal[] = {
      {"legal-ulp", "exp(self=f32[500])"},
      {"legal-ulp", "sin(self=f32[500])"},
      {"legal-ulp", "log(self=f32[500]:0.5..2)"},
      {"legal-ulp", "tanh(self=f32[500]:-2..2)"},
      {"legal-ulp",
       "pow.Tensor_Tensor(self=f32[500]:0.1..9,exponent=f32[500])"},
      {"legal-sum-order", "sum(self=f32[70000])"},
      {"legal-sum-order", "sum(self=f32[70000]:100..101)"},
      {"legal-sum-order", "mean.dim(self=f32[4097,8],dim=[0])"},
      {"legal-sum-order", "cumsum(self=f32[4097],dim=0)"},
      {"legal-sum-order", "mm(self=f32[8,1025],mat2=f32[1025,8])"},
      {"legal-sum-order", "addmv(self=f32[9],mat=f32[9,333],vec=f32[333])"},
      {"legal-flush",
       "mul.Tensor(self=f32[2]{1e-20,1e-40},other=f32[2]{1e-20,1e10})"},
      {"legal-flush", "gt.Scalar(self=f32[1]{1e-45},other=0)"},
      {"legal-flush", "exp(self=f32[1]{-100})"},
      {"legal-ties", "sort(self=f32[40]:ties)"},
      {"legal-ties", "topk(self=i32[3,40]:ties,k=5)"},
      {"legal-ties", "kthvalue(self=f32[3,40]:ties,k=7)"},
      {"legal-ties", "median.dim(self=f32[3,40]:ties,dim=1)"},
      {"legal-ties", "mode(self=f32[3,40]:ties)"},
      {"legal-signs", "linalg_qr(A=f32[5,3])"},
      {"legal-signs", "_linalg_svd(A=f32[2,5,3])"},
      {"legal-signs", "_linalg_eigh(A=f32[4,4]:definite)"},
      {"legal-random", "uniform_(self=f32[2000])"},
      {"legal-random", "normal_(self=f32[2000],mean=3.0,std=2.0)"},
      {"legal-random", "bernoulli(self=f32[2000]:0..1)"},
      {"legal-random", "multinomial(self=f32[50]:0..1,num_samples=10)"},
  };
  expect_verdict(kLegal, Verdict::kPass);
}

TEST_F(Budget, SmallErrorsFail) {
  constexpr Injection kWrong[] = {
      {"slightly-off", "add.Tensor(self=f32[5],other=f32[5])"},
      {"slightly-off", "exp(self=f32[5])"},
      {"slightly-off", "sum(self=f32[4097]:1..2)"},
      {"slightly-off", "mm(self=f32[8,64],mat2=f32[64,8])"},
      {"slightly-off", "_softmax(self=f32[3,50],dim=1,half_to_float=False)"},
      {"slightly-off", "conv2d(input=f32[1,3,8,8],weight=f32[4,3,3,3])"},
      {"slightly-off", "layer_norm(input=f32[3,64],normalized_shape=[64])"},
      {"dropped-term", "sum(self=f32[1024]:1..2)"},
      {"dropped-term", "sum(self=f32[4097]:1..2)"},
      {"dropped-term", "sum.dim_IntList(self=f32[4,65537],dim=[1])"},
      {"dropped-term", "mean.dim(self=f32[4097,4],dim=[0])"},
      {"dropped-term", "dot(self=f32[4097]:1..2,tensor=f32[4097]:1..2)"},
      {"dropped-term", "mm(self=f32[4,4097],mat2=f32[4097,4])"},
  };
  expect_verdict(kWrong, Verdict::kFail);
}

} // namespace
} // namespace mpsgate::engine
