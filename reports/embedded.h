#pragma once

#include <span>
#include <string_view>

namespace mpsgate::reports {

struct EmbeddedFile {
  std::string_view path; // from the project's root
  std::string_view text;
};

// The shipped known failures and the page's sources, so that the program needs
// no file beside it. embed.cmake writes the definition.
std::span<const EmbeddedFile> embedded_files();

} // namespace mpsgate::reports
