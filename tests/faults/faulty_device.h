#pragma once

#include <gmock/gmock.h>

#include <string>

#include "fixtures/faults/conditions.h"
#include "fixtures/faults/effects.h"
#include "fixtures/faults/faults.h"
#include "harness/engine/device/device.h"

namespace mpsgate::engine {

using namespace faults;

// The simulator, with every fault off again after each test.
class FaultyDevice : public testing::Test {
 protected:
  static const Context& context() {
    static const Context opened = open_device("sim");
    return opened;
  }

  static void enable(const std::string& faults) {
    ASSERT_STREQ(mpsgate_faults_enable(faults.c_str(), "mps"), nullptr);
  }

  void TearDown() override {
    mpsgate_faults_disable();
  }

  const c10::Device device_ = context().device;
};

} // namespace mpsgate::engine
