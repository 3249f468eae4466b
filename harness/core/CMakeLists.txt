mpsgate_target(mpsgate_protocol STATIC base *.cpp)
target_link_libraries(mpsgate_protocol PRIVATE mpsgate_reports)
target_link_libraries(mpsgate_engine PRIVATE mpsgate_protocol)
