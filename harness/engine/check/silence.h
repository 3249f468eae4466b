#pragma once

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

} // namespace mpsgate::engine
