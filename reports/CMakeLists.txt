find_path(XXHASH_INCLUDE xxhash.h REQUIRED)

file(GLOB embedded CONFIGURE_DEPENDS page/* ${PROJECT_SOURCE_DIR}/suites/known/*.toml)
add_custom_command(OUTPUT embedded.cpp DEPENDS embed.cmake ${embedded} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${embedded}"
          -DOUTPUT=embedded.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)

mpsgate_target(mpsgate_reports STATIC base *.cpp */*.cpp)
mpsgate_folder(mpsgate_reports PUBLIC)
target_sources(mpsgate_reports PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
target_include_directories(mpsgate_reports SYSTEM PRIVATE ${XXHASH_INCLUDE})
target_link_libraries(mpsgate_reports PUBLIC mpsgate_core PRIVATE
  pantor::inja pugixml::pugixml simdjson::simdjson tomlplusplus::tomlplusplus)
