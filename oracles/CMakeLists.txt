mpsgate_target(mpsgate_oracles OBJECT torch *.cpp */*.cpp)
mpsgate_folder(mpsgate_oracles PUBLIC)
target_link_libraries(mpsgate_oracles PUBLIC mpsgate_core)
