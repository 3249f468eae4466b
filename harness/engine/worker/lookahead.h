#pragma once

#include <functional>
#include <memory>
#include <span>

#include "harness/engine/check/batch.h"
#include "harness/engine/suite.h"

namespace mpsgate::engine {

// Runs a request's cases. With batches, op cases run ahead of their turn: the
// CPU computes one batch's references while the device works on the one before.
class Lookahead {
 public:
  // `step` is called often, with how many of the cases have been touched.
  Lookahead(
      std::span<const Case* const> cases,
      const Context& context,
      bool in_batches,
      std::function<void(std::size_t)> step)
      : cases_(cases),
        context_(context),
        in_batches_(in_batches),
        step_(std::move(step)) {}

  // Call before each case, in order. Gives an error that no one case explains.
  Objection reach(std::size_t position);

  Outcome run(std::size_t position);

  // Whether batches have turned out not to work on this device.
  bool gave_up() const {
    return gave_up_;
  }

 private:
  std::unique_ptr<Batch> gather();

  std::span<const Case* const> cases_;
  const Context& context_;
  bool in_batches_;
  std::function<void(std::size_t)> step_;
  std::unique_ptr<Batch> current_;
  std::unique_ptr<Batch> next_;
  std::size_t current_end_ = 0;
  std::size_t gathered_ = 0;
  bool gave_up_ = false;
};

} // namespace mpsgate::engine
