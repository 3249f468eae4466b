#pragma once

#include <ATen/Context.h>
#include <c10/util/Exception.h>

namespace mpsgate::engine {

// Drops this thread's warnings while it lives. torch would warn of deprecations
// and resized outputs thousands of times in a run.
class Silence : public c10::WarningHandler {
 public:
  void process(const c10::Warning& /*warning*/) override {}

 private:
  c10::WarningUtils::WarningHandlerGuard guard_{this};
};

// While it lives, the CPU uses its plain kernels. oneDNN writes out of bounds
// where a window is larger than its input, and NNPACK's transforms are less
// exact than plain sums.
class PlainReference {
 public:
  PlainReference() {
    at::globalContext().setUserEnabledMkldnn(false);
    at::globalContext().setUserEnabledNNPACK(false);
  }
  PlainReference(const PlainReference&) = delete;
  PlainReference& operator=(const PlainReference&) = delete;
  ~PlainReference() {
    at::globalContext().setUserEnabledMkldnn(had_onednn_);
    at::globalContext().setUserEnabledNNPACK(had_nnpack_);
  }

 private:
  bool had_onednn_ = at::globalContext().userEnabledMkldnn();
  bool had_nnpack_ = at::globalContext().userEnabledNNPACK();
};

} // namespace mpsgate::engine
