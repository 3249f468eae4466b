add_library(mpsgate_fmt STATIC ${PROJECT_SOURCE_DIR}/cmake/fmt_once.cpp)
set_target_properties(mpsgate_fmt PROPERTIES CXX_VISIBILITY_PRESET hidden UNITY_BUILD OFF)
target_include_directories(mpsgate_fmt SYSTEM PUBLIC
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)

# What all of our code is built with, the fixtures too.
add_library(mpsgate_base INTERFACE)
target_compile_options(mpsgate_base INTERFACE -Wall -Wextra -Wno-missing-field-initializers)
target_link_libraries(mpsgate_base INTERFACE mpsgate_fmt nlohmann_json::nlohmann_json
                      Threads::Threads ${CMAKE_DL_LIBS})

mpsgate_target(mpsgate_core STATIC base *.cpp */*.cpp)
mpsgate_folder(mpsgate_core PUBLIC)
find_path(BOOST_INCLUDE boost/pfr.hpp REQUIRED)
target_include_directories(mpsgate_core SYSTEM PUBLIC ${BOOST_INCLUDE})
target_link_libraries(mpsgate_core PUBLIC cereal::cereal)
