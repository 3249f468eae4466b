add_library(mpsgate_tests INTERFACE)
mpsgate_folder(mpsgate_tests INTERFACE)
target_link_libraries(mpsgate_tests INTERFACE GTest::gmock)

# mpsgate_tests(FOLDER <base|torch> LIBRARY...) makes the program FOLDER_tests.
function(mpsgate_tests folder kind)
  mpsgate_target(${folder}_tests EXECUTABLE ${kind} ${folder}/*.cpp)
  # gmock_main comes first, since the runner has a main() too.
  target_link_libraries(${folder}_tests PRIVATE GTest::gmock_main mpsgate_tests ${ARGN})
  add_test(NAME ${folder}_tests COMMAND ${folder}_tests --gtest_brief=1)
endfunction()

mpsgate_tests(plain base mpsgate_reports)
mpsgate_tests(supervisor base mpsgate_runner mpsgate_default_python)
mpsgate_tests(engine torch mpsgate_suites mpsgate_reports)
if(MPSGATE_SIMULATOR)
  mpsgate_tests(faults torch mpsgate_suites mpsgate_reports)
  mpsgate_tests(shrink torch mpsgate_suites mpsgate_reports)
  mpsgate_tests(simulator torch mpsgate_suites mpsgate_graph)
  mpsgate_objc_sources(simulator_tests simulator/*.mm)
  target_link_libraries(simulator_tests_objc PRIVATE mpsgate_tests)
endif()

# Libraries for --load. The two backends know only torch, as a third party's
# would: they link nothing of mpsgate.
mpsgate_target(mirror_backend MODULE torch backends/mirror*.cpp backends/mirror/*.cpp)
target_link_libraries(mirror_backend PRIVATE mpsgate_fixtures)
mpsgate_target(minimal_backend MODULE torch backends/minimal.cpp)
mpsgate_target(scripted_suites MODULE torch backends/scripted.cpp)
target_link_libraries(scripted_suites PRIVATE mpsgate_engine)

# Stands for a user's GoogleTest program; test_own_suites.py runs it.
add_executable(gtest_sample own_suites/sample.cpp)
target_link_libraries(gtest_sample PRIVATE GTest::gtest_main)
