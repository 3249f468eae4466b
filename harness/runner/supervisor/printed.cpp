#include "harness/runner/supervisor/printed.h"

#include <fmt/format.h>

#include <array>

namespace mpsgate::runner {
namespace {

constexpr std::size_t kTailBytes = 4000;
constexpr std::size_t kLineBytes = 400;

// Only fragments: the text around them varies with the chip and the OS.
constexpr std::array<std::string_view, 8> kGpuFaults{
    "kIOGPUCommandBufferCallbackError",
    "command buffer exited with error status",
    "Execution of the command buffer was aborted",
    "Caused GPU Hang Error",
    "Invalid device load",
    "Invalid device store",
    "Invalid threadgroup load",
    "Invalid threadgroup store",
};

std::string_view trim_end(std::string_view text) {
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

std::string_view line_around(std::string_view text, std::size_t place) {
  auto begin = text.rfind('\n', place) + 1;
  if (place - begin > kLineBytes / 2) {
    begin = place - kLineBytes / 2;
  }
  auto line = text.substr(begin, kLineBytes);
  return line.substr(0, line.find('\n'));
}

} // namespace

void Printed::add(std::string_view text) {
  tail_ += text;
  for (auto fragment : kGpuFaults) {
    auto place = gpu_fault_.empty() ? tail_.find(fragment) : std::string::npos;
    if (place != std::string::npos) {
      gpu_fault_ = line_around(tail_, place);
    }
  }
  if (tail_.size() > kTailBytes) {
    tail_.erase(0, tail_.size() - kTailBytes);
    cut_ = true;
  }
}

std::string Printed::after(std::string_view heading) const {
  auto tail = trim_end(tail_);
  if (cut_) {
    tail.remove_prefix(tail.find('\n') + 1);
  }
  return fmt::format(
      "{}{}{}", heading, heading.empty() || tail.empty() ? "" : "\n", tail);
}

std::string last_line(std::string_view text) {
  text = trim_end(text);
  return std::string(text.substr(text.rfind('\n') + 1, kLineBytes));
}

} // namespace mpsgate::runner
