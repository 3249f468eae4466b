#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include "harness/core/mailbox.h"
#include "harness/core/messages.h"
#include "harness/runner/supervisor/printed.h"
#include "harness/runner/supervisor/spawn.h"

namespace mpsgate::runner {

// One worker process and the supervisor's end of its link. The process and its
// children end with this object.
class Process {
 public:
  // Returns at once. Throws SetupError if the program cannot be started.
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  void send(const Request& request);
  // The next reply. Gives nothing once the process has ended, or has been ended
  // for staying silent past the limit. Throws Interrupted.
  std::optional<Reply> receive(Seconds limit);

  // All that it has printed since this was last cleared.
  Printed& printed();

  // After `receive` gave nothing.
  const Death& death() const {
    return death_;
  }

 private:
  bool wait_for_news();
  bool read_printed();
  void end();

  pid_t pid_ = 0; // 0 once it has been reaped
  Descriptor socket_;
  Descriptor lifeline_;
  Descriptor stderr_;
  std::unique_ptr<Mailbox, void (*)(Mailbox*)> mailbox_{
      nullptr, Mailbox::unmap};
  Frames replies_;
  Printed printed_;

  Death death_;
};

} // namespace mpsgate::runner
