find_package(CLI11 REQUIRED)

mpsgate_target(mpsgate EXECUTABLE base *.cpp)
target_link_libraries(mpsgate PRIVATE mpsgate_external mpsgate_supervisor CLI11::CLI11)

# CLI11's compiled part would otherwise be in each command's file.
find_path(CLI11_PARTS App_inl.hpp PATH_SUFFIXES CLI/impl REQUIRED)
file(GLOB parts ${CLI11_PARTS}/*_inl.hpp)
list(JOIN parts "\"\n#include \"" parts)
file(CONFIGURE OUTPUT cli11.cpp CONTENT "#include <CLI/CLI.hpp>\n#include \"${parts}\"\n")
target_sources(mpsgate PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/cli11.cpp)
target_compile_definitions(mpsgate PRIVATE CLI11_COMPILE)

set_source_files_properties(main.cpp PROPERTIES
  COMPILE_DEFINITIONS MPSGATE_VERSION="${PROJECT_VERSION}")
add_dependencies(mpsgate mpsgate-worker)
