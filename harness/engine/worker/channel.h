#pragma once

#include <string>

#include "harness/core/mailbox.h"
#include "harness/core/messages.h"
#include "harness/engine/suite.h"

namespace mpsgate::engine {

// A worker's end of its link to the supervisor. Once one exists, the process
// and its children end when the supervisor does, even in the middle of a case.
class Channel {
 public:
  Channel();

  // Wakes the supervisor, then waits for it.
  Request receive();
  void send(const Reply& reply);
  void enter(Phase phase);
  // Whether anything went to stdout or stderr since the last call.
  bool printed();

 private:
  Mailbox* mailbox_;
  Frames requests_;
  std::string message_;
  std::string frame_;
};

} // namespace mpsgate::engine
