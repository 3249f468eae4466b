if(APPLE)
  target_link_libraries(mpsgate_engine PRIVATE objc)
endif()

# The full version, which tells one nightly build from the next.
set_source_files_properties(device.cpp TARGET_DIRECTORY mpsgate_engine PROPERTIES
  COMPILE_DEFINITIONS MPSGATE_TORCH_VERSION="${TORCH_version}")
