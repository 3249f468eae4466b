#pragma once

#include <string>
#include <string_view>

namespace mpsgate::runner {

// What is worth keeping of a worker's stderr, in bounded memory.
class Printed {
 public:
  void add(std::string_view text);

  // The last lines, below `heading` if that is not empty.
  std::string after(std::string_view heading) const;

  // The first line that reports a GPU fault, or nothing. torch ignores a
  // command buffer's status, so that line can be the only sign of one.
  const std::string& gpu_fault() const {
    return gpu_fault_;
  }

 private:
  std::string tail_;
  bool cut_ = false;
  std::string gpu_fault_;
};

// The last line with any text on it.
std::string last_line(std::string_view text);

} // namespace mpsgate::runner
