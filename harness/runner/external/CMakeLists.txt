mpsgate_target(mpsgate_external STATIC base *.cpp)
target_link_libraries(mpsgate_external PUBLIC mpsgate_supervisor PRIVATE pugixml::pugixml)
