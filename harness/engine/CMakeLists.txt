set(MPSGATE_SEEDS ${PROJECT_BINARY_DIR}/seeds
    CACHE PATH "Where the calls recorded from this torch are kept")

mpsgate_target(mpsgate_engine SHARED torch *.cpp */*.cpp)
mpsgate_folder(mpsgate_engine PUBLIC)
# The full version, which tells one nightly build from the next.
target_compile_definitions(mpsgate_engine PRIVATE MPSGATE_TORCH_VERSION="${TORCH_version}"
                           MPSGATE_SEEDS="${MPSGATE_SEEDS}")
target_link_libraries(mpsgate_engine PUBLIC mpsgate_oracles mpsgate_faults
                      PRIVATE $<$<PLATFORM_ID:Darwin>:objc>)

# A folder outside the build is shared, and is recorded only if it is empty.
cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${MPSGATE_SEEDS} own_folder)
if(own_folder OR NOT EXISTS ${MPSGATE_SEEDS}/index.json)
  # The engine is needed, but most changes to it leave the recording as it is.
  file(GLOB recorder CONFIGURE_DEPENDS seeds/record*.py seeds/record*.cpp seeds/store*.cpp
       calls/case_id*.cpp calls/describe*.cpp)
  add_custom_command(
    OUTPUT ${MPSGATE_SEEDS}/index.json DEPENDS ${recorder} VERBATIM
    COMMAND ${MPSGATE_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/seeds/record.py
            $<TARGET_FILE:mpsgate_engine> ${MPSGATE_SEEDS}
    COMMENT "Recording the calls of OpInfo's samples (once per torch version)")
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
