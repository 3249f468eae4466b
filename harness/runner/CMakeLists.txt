# CLI11's compiled part. It reads one command line, so it needs no optimiser.
find_path(CLI11_PARTS App_inl.hpp PATH_SUFFIXES CLI/impl REQUIRED)
file(GLOB parts ${CLI11_PARTS}/*_inl.hpp)
list(JOIN parts "\"\n#include \"" parts)
file(CONFIGURE OUTPUT cli11.cpp CONTENT "#include <CLI/CLI.hpp>\n#include \"${parts}\"\n")
add_library(mpsgate_cli11 STATIC ${CMAKE_CURRENT_BINARY_DIR}/cli11.cpp)
set_target_properties(mpsgate_cli11 PROPERTIES UNITY_BUILD OFF)
target_compile_options(mpsgate_cli11 PRIVATE -O0 -Wno-deprecated-declarations)
target_compile_definitions(mpsgate_cli11 PUBLIC CLI11_COMPILE)
target_link_libraries(mpsgate_cli11 PUBLIC CLI11::CLI11)

# The whole mpsgate program, with its main(). Each torch's build links its own copy.
mpsgate_target(mpsgate_runner STATIC base *.cpp */*.cpp)
# Apart, so that mpsgate-gtest can link the rest and bring its own.
set_source_files_properties(cli/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
mpsgate_folder(mpsgate_runner PUBLIC)
target_compile_definitions(mpsgate_runner PRIVATE MPSGATE_VERSION="${PROJECT_VERSION}"
                           MPSGATE_PYTHON_PACKAGE="${PROJECT_SOURCE_DIR}/harness/python")
target_link_libraries(mpsgate_runner PUBLIC mpsgate_reports mpsgate_cli11
                      PRIVATE pugixml::pugixml tomlplusplus::tomlplusplus)
