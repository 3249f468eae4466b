#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace mpsgate::runner {

struct Progress {
  std::uint64_t cases = 0;
  std::uint64_t failed = 0;
  double expected = 0; // an estimate until every group is listed
};

// On stderr: a bar that is redrawn on a terminal, and a plain line now and then
// in a log.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  bool on_terminal_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point shown_ = started_;
};

// "41% 123456 cases, 2 failed, 1:05 left"
std::string progress_text(const Progress& progress, double seconds);

// Whether the descriptor is a terminal that takes escape sequences.
bool is_terminal(int descriptor);

} // namespace mpsgate::runner
