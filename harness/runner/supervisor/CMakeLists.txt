mpsgate_target(mpsgate_supervisor STATIC base *.cpp)
target_link_libraries(mpsgate_supervisor PUBLIC mpsgate_protocol mpsgate_reports)
set_source_files_properties(launch.cpp PROPERTIES
  COMPILE_DEFINITIONS MPSGATE_DEFAULT_PYTHON="${MPSGATE_PYTHON}")
