#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace mpsgate::oracles {

inline bool is_one_of(
    std::string_view name,
    std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

inline bool has_any_of(
    std::string_view text,
    std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) {
    return text.find(part) != std::string_view::npos;
  });
}

} // namespace mpsgate::oracles
