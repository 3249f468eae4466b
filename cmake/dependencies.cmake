# The libraries of environment.yml. Those that only one folder needs, such as the
# simulator's, are found there.

foreach(package cereal CLI11 fmt inja nlohmann_json pugixml simdjson Threads tomlplusplus)
  find_package(${package} REQUIRED)
endforeach()

# conda-forge's clang comes upon the static libstdc++ first. A copy of that in
# each of our libraries would crash the C++ modules that Python loads after them.
cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compiler_folder)
if(LINUX AND EXISTS ${compiler_folder}/../lib/libstdc++.so)
  set(SHARED_LIBSTDCXX_FLAG -L${compiler_folder}/../lib)
  add_link_options(${SHARED_LIBSTDCXX_FLAG})
endif()
