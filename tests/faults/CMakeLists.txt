if (NOT MPSGATE_SIMULATOR)
return () endif()

    mpsgate_target(faults_tests EXECUTABLE torch *.cpp) target_link_libraries(
        faults_tests PRIVATE mpsgate_engine GTest::gmock_main)
        add_dependencies(faults_tests mpsgate_simulator)
