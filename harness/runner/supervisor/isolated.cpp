#include "harness/runner/supervisor/isolated.h"

#include <fmt/format.h>

#include <array>

namespace mpsgate::runner {

CaseResult Isolated::run(const Source& source) {
  constexpr std::array<std::uint32_t, 1> kOnlyCase{0};
  for (int attempt = 1;; ++attempt) {
    try {
      auto& chosen = worker();
      if (chosen.list(source).ids.empty()) {
        throw SetupError(fmt::format("no case has the id '{}'", source.id));
      }
      CaseResult result;
      chosen.run(
          kOnlyCase, Seconds(pool_.setup().timeout_seconds),
          [&](std::uint32_t, CaseResult&& given) {
            result = std::move(given);
          });
      return result;
    } catch (const WorkerDied&) {
      // The case before may have left it dying.
      if (attempt == 3) {
        throw;
      }
    }
  }
}

Worker& Isolated::worker() {
  if (worker_ && !worker_->usable()) {
    pool_.keep_spare();
    worker_.reset();
  }
  if (!worker_) {
    worker_ = pool_.take_ready(host_);
  }
  return *worker_;
}

} // namespace mpsgate::runner
