set(MPSGATE_SEEDS ${PROJECT_BINARY_DIR}/seeds
    CACHE PATH "Where the calls recorded from this torch are kept")
set_source_files_properties(store.cpp TARGET_DIRECTORY mpsgate_engine PROPERTIES
  COMPILE_DEFINITIONS MPSGATE_SEEDS="${MPSGATE_SEEDS}")

# A folder outside the build is shared, and is recorded only if it is empty.
cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${MPSGATE_SEEDS} own_folder)
if(own_folder OR NOT EXISTS ${MPSGATE_SEEDS}/index.json)
  # The engine is needed, but most changes to it leave the recording as it is.
  add_custom_command(
    OUTPUT ${MPSGATE_SEEDS}/index.json
    COMMAND ${MPSGATE_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/record.py
            $<TARGET_FILE:mpsgate_engine> ${MPSGATE_SEEDS}
    DEPENDS record.py recorder.cpp store.cpp ../calls/case_id.cpp
            ../calls/describe.cpp
    COMMENT "Recording the calls of OpInfo's samples (once per torch version)"
    VERBATIM)
  # ninja starts the longest chain of steps first. These empty ones make it
  # record while other files still compile, and not alone at the end.
  set(last ${MPSGATE_SEEDS}/index.json)
  foreach(step RANGE 1 6)
    add_custom_command(OUTPUT recorded-${step} DEPENDS ${last} COMMENT "Recorded"
                       COMMAND ${CMAKE_COMMAND} -E touch recorded-${step})
    set(last recorded-${step})
  endforeach()
  add_custom_target(seeds ALL DEPENDS ${last})
endif()
