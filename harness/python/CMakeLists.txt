# The module mpsgate._engine, for the Python under test. Nothing links to
# libpython: the interpreter that loads the module supplies it.

if(NOT EXISTS ${TORCH_python_include}/Python.h)
  message(FATAL_ERROR "${MPSGATE_PYTHON} has no Python.h in ${TORCH_python_include}")
endif()
find_library(TORCH_PYTHON_LIBRARY torch_python REQUIRED NO_CACHE NO_DEFAULT_PATH
             PATHS ${TORCH_lib})

add_library(mpsgate_python MODULE)
mpsgate_sources(mpsgate_python bindings/*.cpp)
mpsgate_folder(mpsgate_python PRIVATE)
set_target_properties(mpsgate_python PROPERTIES
  PREFIX "" OUTPUT_NAME _engine SUFFIX .so CXX_VISIBILITY_PRESET hidden)
target_include_directories(mpsgate_python SYSTEM PRIVATE ${PYBIND11_INCLUDE}
                           ${TORCH_python_include})
# Glue: compiling it quickly is worth more than running it quickly.
target_compile_options(mpsgate_python PRIVATE -O0)
target_precompile_headers(mpsgate_python PRIVATE
  <torch/csrc/jit/python/pybind_utils.h> <pybind11/functional.h>
  <pybind11/native_enum.h> <pybind11/stl.h> <pybind11/stl/filesystem.h>
  <fmt/format.h> ${layers_header})
target_link_libraries(mpsgate_python PRIVATE mpsgate_suites mpsgate_reports
                      ${TORCH_PYTHON_LIBRARY})
if(APPLE)
  target_link_options(mpsgate_python PRIVATE -undefined dynamic_lookup)
endif()

# Read before the module is loaded, since loading it into another torch crashes.
file(CONFIGURE OUTPUT ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/torch-version.txt
     CONTENT "${TORCH_version}")

# How check-extension builds a user's sources.
set(flags -std=c++20 -O1 -fPIC -shared -D_GLIBCXX_USE_CXX11_ABI=${TORCH_abi}
  -isystem${TORCH_include} -isystem${TORCH_include}/torch/csrc/api/include
  -isystem${TORCH_python_include} -idirafter${PYBIND11_INCLUDE}
  -L${TORCH_lib} -Wl,-rpath,${TORCH_lib} -lc10 -ltorch_cpu -ltorch_python)
if(APPLE)
  list(APPEND flags -framework Foundation -framework Metal -undefined dynamic_lookup)
else()
  list(APPEND flags @${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/simulator-objc.flags
       @${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/simulator-link.flags)
  # Newer clangs name const_data_ptr<T> otherwise than the GCC that built torch.
  list(APPEND flags -fclang-abi-compat=17)
  list(PREPEND flags ${SHARED_LIBSTDCXX_FLAG} -Wl,--no-as-needed)
endif()
mpsgate_flags_file(extension ${flags})
