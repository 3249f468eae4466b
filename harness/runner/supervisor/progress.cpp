#include "harness/runner/supervisor/progress.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace mpsgate::runner {
namespace {

constexpr std::chrono::seconds kLogInterval{10};
constexpr std::size_t kBarCells = 24;
constexpr const char* kClearLine = "\r\x1b[K";

double fraction_done(const Progress& progress) {
  return progress.expected > 0
      ? std::min(static_cast<double>(progress.cases) / progress.expected, 1.0)
      : 0;
}

std::size_t terminal_columns() {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 0 ? size.ws_col : 80;
}

} // namespace

bool is_terminal(int descriptor) {
  const char* term = std::getenv("TERM");
  return isatty(descriptor) != 0 &&
      (term == nullptr || std::string_view(term) != "dumb");
}

std::string progress_text(const Progress& progress, double seconds) {
  auto done = fraction_done(progress);
  auto text = fmt::format(
      "{:2}% {} cases, {} failed", static_cast<int>(100 * done), progress.cases,
      progress.failed);
  if (done > 0) {
    auto left = static_cast<long>(seconds * (1 - done) / done);
    text += fmt::format(", {}:{:02} left", left / 60, left % 60);
  }
  return text;
}

ProgressBar::ProgressBar() : on_terminal_(is_terminal(STDERR_FILENO)) {}

ProgressBar::~ProgressBar() {
  if (on_terminal_) {
    std::fputs(kClearLine, stderr);
  }
}

void ProgressBar::show(const Progress& progress) {
  auto now = Clock::now();
  auto text = progress_text(
      progress, std::chrono::duration<double>(now - started_).count());
  if (on_terminal_) {
    std::string bar(
        static_cast<std::size_t>(fraction_done(progress) * kBarCells), '#');
    auto line = fmt::format("[{:.<{}}] {}", bar, kBarCells, text);
    std::fputs(
        (kClearLine + line.substr(0, terminal_columns() - 1)).c_str(), stderr);
  } else if (now - shown_ >= kLogInterval) {
    std::fputs((text + "\n").c_str(), stderr);
    shown_ = now;
  }
}

} // namespace mpsgate::runner
