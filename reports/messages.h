#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <vector>

// Messages for the user, each of one line.
namespace mpsgate::reports {

template <class... Args>
void add_line(
    std::vector<std::string>& lines,
    fmt::format_string<Args...> format,
    Args&&... args) {
  lines.push_back(fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
std::runtime_error user_error(
    fmt::format_string<Args...> format,
    Args&&... args) {
  return std::runtime_error(fmt::format(format, std::forward<Args>(args)...));
}

} // namespace mpsgate::reports
