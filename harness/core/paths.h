#pragma once

#include <filesystem>
#include <string_view>

namespace mpsgate::core {

// The other parts of the build that this code belongs to.
std::filesystem::path program_path(std::string_view name); // in bin/
std::filesystem::path library_path(std::string_view name); // lib/libNAME.so

// MPSGraph leaves a folder behind for each graph that a process compiled.
void remove_graph_folders(int pid);

} // namespace mpsgate::core
