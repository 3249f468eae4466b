mpsgate_target(mpsgate-gtest EXECUTABLE torch *.cpp)
mpsgate_folder(mpsgate-gtest PRIVATE)
# From the runner it takes the options of `run`, and a worker's environment.
target_link_libraries(mpsgate-gtest PRIVATE mpsgate_suites mpsgate_runner
                      mpsgate_default_python GTest::gtest)
add_test(NAME mpsgate-gtest COMMAND mpsgate-gtest --gtest_brief=1)
