cmake_minimum_required(VERSION 3.25)
project(mpsgate VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

option(CMAKE_UNITY_BUILD "Compile each folder's files together" ON)
option(MPSGATE_SIMULATOR "Build the simulated mps device" ${LINUX})
option(MPSGATE_GRAPH "Build the simulator's MPSGraph, which --source and the tests need" ON)
option(MPSGATE_TESTS "Build the project's own tests" ON)
# The launcher builds the code without torch once, for all torch releases.
set(MPSGATE_PLAIN_ABI "" CACHE STRING
    "Build only the code without torch, with this _GLIBCXX_USE_CXX11_ABI")
set(MPSGATE_PLAIN_BUILD "" CACHE PATH "Take the code without torch from such a build")

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

if(MPSGATE_PLAIN_ABI STREQUAL "")
  include(cmake/torch.cmake)
else()
  set(TORCH_abi ${MPSGATE_PLAIN_ABI})
endif()
add_compile_definitions(_GLIBCXX_USE_CXX11_ABI=${TORCH_abi})

if(MPSGATE_PLAIN_BUILD)
  include(${MPSGATE_PLAIN_BUILD}/plain.cmake)
  file(STRINGS ${MPSGATE_PLAIN_BUILD}/abi.txt plain_abi)
  if(LINUX AND NOT plain_abi EQUAL TORCH_abi)
    message(FATAL_ERROR "${MPSGATE_PLAIN_BUILD} has another C++ ABI than this torch")
  endif()
else()
  foreach(folder harness/core reports harness/runner)
    add_subdirectory(${folder})
  endforeach()
endif()
if(NOT MPSGATE_PLAIN_ABI STREQUAL "")
  export(TARGETS mpsgate_base mpsgate_fmt mpsgate_core mpsgate_reports mpsgate_runner
         mpsgate_cli11 FILE plain.cmake)
  file(CONFIGURE OUTPUT abi.txt CONTENT ${TORCH_abi})
  return()
endif()

if(APPLE OR MPSGATE_SIMULATOR)
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang AND NOT CMAKE_OBJCXX_COMPILER)
    set(CMAKE_OBJCXX_COMPILER ${CMAKE_CXX_COMPILER})
  endif()
  # Off a Mac, CMake cannot link Objective-C++. C++ drives every link anyway.
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  enable_language(OBJCXX)
  unset(CMAKE_TRY_COMPILE_TARGET_TYPE)
  set(CMAKE_OBJCXX_FLAGS_RELEASE "-O2")
endif()

enable_testing()
find_package(GTest REQUIRED)
foreach(folder fixtures oracles harness/engine suites harness/python harness/gtest)
  add_subdirectory(${folder})
endforeach()

mpsgate_target(mpsgate-worker EXECUTABLE torch harness/engine/worker/program/*.cpp)
target_link_libraries(mpsgate-worker PRIVATE mpsgate_suites)

# Only this line of the mpsgate program depends on the torch under test.
file(CONFIGURE OUTPUT default_python.cpp CONTENT [[
namespace mpsgate::runner { extern const char* const kDefaultPython = R"(${MPSGATE_PYTHON})"; }
]])
add_library(mpsgate_default_python OBJECT ${PROJECT_BINARY_DIR}/default_python.cpp)
add_executable(mpsgate $<TARGET_OBJECTS:mpsgate_default_python>)
target_link_libraries(mpsgate PRIVATE mpsgate_runner)
add_dependencies(mpsgate mpsgate-worker)

if(MPSGATE_TESTS)
  add_subdirectory(tests)
endif()
