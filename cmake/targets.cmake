# How our targets are made.

file(CONFIGURE OUTPUT empty.cpp CONTENT "")
file(CONFIGURE OUTPUT empty.mm CONTENT "")

# Parsing ATen takes over ten seconds per file, so each kind of code shares one
# precompiled header.
set(base_headers
  <algorithm> <array> <chrono> <filesystem> <fstream> <functional> <map>
  <memory> <mutex> <optional> <set> <span> <sstream> <string> <thread>
  <unordered_map> <unordered_set> <variant> <vector>
  <fmt/format.h> <fmt/ranges.h> <nlohmann/json.hpp>)
set(torch_headers ${base_headers}
  <ATen/ATen.h> <ATen/core/dispatch/Dispatcher.h> <torch/library.h>
  <torch/version.h>)
set(objc_headers <ATen/core/Tensor.h> <ATen/mps/MPSStream.h> <fmt/format.h>)
set(layers_header ${PROJECT_SOURCE_DIR}/harness/core/layers.h)

# mpsgate_target(NAME <STATIC|SHARED|MODULE|OBJECT|EXECUTABLE> <base|torch|objc> GLOB...)
function(mpsgate_target name type kind)
  set(empty ${PROJECT_BINARY_DIR}/empty.cpp)
  if(kind STREQUAL objc)
    set(empty ${PROJECT_BINARY_DIR}/empty.mm)
  endif()
  if(NOT TARGET mpsgate_${kind}_headers)
    add_library(mpsgate_${kind}_headers OBJECT ${empty})
    target_link_libraries(mpsgate_${kind}_headers PRIVATE mpsgate_${kind})
    target_precompile_headers(mpsgate_${kind}_headers PRIVATE ${${kind}_headers} ${layers_header})
  endif()

  if(type STREQUAL EXECUTABLE)
    # The precompiled header is -fPIC, and clang refuses to mix that with -fPIE.
    add_executable(${name})
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    target_compile_options(${name} PRIVATE -fPIC)
  else()
    add_library(${name} ${type})
    set_target_properties(${name} PROPERTIES DEFINE_SYMBOL "")
  endif()
  mpsgate_sources(${name} ${ARGN})
  target_link_libraries(${name} PUBLIC mpsgate_${kind})
  target_precompile_headers(${name} REUSE_FROM mpsgate_${kind}_headers)
endfunction()

# mpsgate_sources(TARGET GLOB...)
# The files of a folder are compiled as one unit, so their private names must
# differ. A large folder makes several units, to keep the cores busy.
function(mpsgate_sources target)
  set(most_files 18)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    list(APPEND folders ${folder})
    list(APPEND files_in_${folder} ${source})
  endforeach()
  list(REMOVE_DUPLICATES folders)
  foreach(folder ${folders})
    list(LENGTH files_in_${folder} count)
    math(EXPR units "(${count} + ${most_files} - 1) / ${most_files}")
    set(index 0)
    foreach(source ${files_in_${folder}})
      math(EXPR unit "${index} * ${units} / ${count}")
      math(EXPR index "${index} + 1")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${unit})
    endforeach()
  endforeach()
endfunction()

# mpsgate_folder(TARGET <PUBLIC|PRIVATE|INTERFACE>)
# Lets the target, and those that link it, include the current folder's headers.
# The project's root is on no include path: each folder has a root of its own,
# which holds only a link to it. So an include against the flow does not build.
function(mpsgate_folder target scope)
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR}
             OUTPUT_VARIABLE folder)
  cmake_path(GET folder FILENAME name)
  cmake_path(GET folder PARENT_PATH parent)
  set(root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} ${scope} ${root})
endfunction()

# mpsgate_flags_file(NAME FLAG...) writes lib/NAME.flags, for clang's @file argument.
function(mpsgate_flags_file name)
  list(JOIN ARGN "\"\n\"" lines)
  file(CONFIGURE OUTPUT ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${name}.flags
       CONTENT "\"@lines@\"\n" @ONLY)
endfunction()

# Adds every subfolder that has a CMakeLists.txt.
function(mpsgate_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
