if(NOT MPSGATE_SIMULATOR)
  return()
endif()

mpsgate_target(simulator_tests EXECUTABLE torch *.cpp)
mpsgate_objc_sources(simulator_tests *.mm)
target_link_libraries(simulator_tests PRIVATE mpsgate_engine mpsgate_graph
                      GTest::gmock)
target_link_libraries(simulator_tests_objc PRIVATE GTest::gmock)
