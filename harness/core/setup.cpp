#include "harness/core/setup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/core/text.h"

namespace mpsgate::core {
namespace {

constexpr std::size_t kLongestName = 100;
constexpr std::size_t kMostListed = 8;

} // namespace

SetupError unknown_name(
    std::string_view noun,
    std::string_view name,
    const std::vector<std::string>& known,
    std::string_view advice) {
  name = name.substr(0, kLongestName);
  std::string hint(advice);
  if (auto close = did_you_mean(name, known); !close.empty()) {
    hint = close;
  } else if (
      !known.empty() && (known.size() <= kMostListed || advice.empty())) {
    hint = fmt::format("choose from {}", fmt::join(known, ", "));
  }
  return SetupError(fmt::format("unknown {} '{}'; {}", noun, name, hint));
}

} // namespace mpsgate::core
