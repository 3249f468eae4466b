# The torch under test: the TORCH_ variables, and the target `mpsgate_torch`.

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
find_path(PYBIND11_INCLUDE pybind11/pybind11.h REQUIRED)

add_library(mpsgate_torch INTERFACE)
# Last in the search order: torch ships copies of fmt and pybind11 beside ATen.
target_compile_options(mpsgate_torch INTERFACE
  -idirafter${TORCH_include} -idirafter${TORCH_include}/torch/csrc/api/include)
# libtorch is built with NDEBUG, and some of its classes differ without it.
target_compile_definitions(mpsgate_torch INTERFACE NDEBUG)
foreach(library c10 torch_cpu)
  target_link_libraries(mpsgate_torch INTERFACE
    ${TORCH_lib}/lib${library}${CMAKE_SHARED_LIBRARY_SUFFIX})
endforeach()
target_link_libraries(mpsgate_torch INTERFACE mpsgate_base)
