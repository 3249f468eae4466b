# Two interface targets: `mpsgate_base` for all code, and `mpsgate_torch` for
# code that needs the torch under test.

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

# conda-forge's clang comes upon the static libstdc++ first. A copy of that in
# each of our libraries would crash the C++ modules that Python loads after them.
cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compiler_folder)
if(LINUX AND EXISTS ${compiler_folder}/../lib/libstdc++.so)
  set(SHARED_LIBSTDCXX_FLAG -L${compiler_folder}/../lib)
  add_link_options(${SHARED_LIBSTDCXX_FLAG})
endif()

add_library(mpsgate_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt_once.cpp)
set_target_properties(mpsgate_fmt PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_include_directories(mpsgate_fmt SYSTEM PUBLIC
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)

add_library(mpsgate_base INTERFACE)
target_include_directories(mpsgate_base INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(mpsgate_base INTERFACE -Wall -Wextra
                       -Wno-missing-field-initializers)
target_link_libraries(mpsgate_base INTERFACE mpsgate_fmt
                      nlohmann_json::nlohmann_json Threads::Threads
                      ${CMAKE_DL_LIBS})

# torch's own CMake package wants a CUDA toolkit whenever the wheel has CUDA, so
# ask its Python where the headers and libraries are.
find_program(MPSGATE_PYTHON python3 REQUIRED
             DOC "The Python whose torch is under test")
execute_process(
  COMMAND ${MPSGATE_PYTHON} ${CMAKE_CURRENT_LIST_DIR}/locate_torch.py
  OUTPUT_VARIABLE torch_facts OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
foreach(fact version include lib abi python_include)
  string(JSON TORCH_${fact} GET "${torch_facts}" ${fact})
endforeach()

add_library(mpsgate_torch INTERFACE)
# Last in the search order: torch ships copies of fmt and pybind11 beside ATen.
target_compile_options(mpsgate_torch INTERFACE
  -idirafter${TORCH_include} -idirafter${TORCH_include}/torch/csrc/api/include)
target_compile_definitions(mpsgate_fmt PUBLIC
                           _GLIBCXX_USE_CXX11_ABI=${TORCH_abi})
# libtorch is built with NDEBUG, and some of its classes differ without it.
target_compile_definitions(mpsgate_torch INTERFACE NDEBUG)
foreach(library c10 torch_cpu)
  target_link_libraries(mpsgate_torch INTERFACE
    ${TORCH_lib}/lib${library}${CMAKE_SHARED_LIBRARY_SUFFIX})
endforeach()
target_link_libraries(mpsgate_torch INTERFACE mpsgate_base)
