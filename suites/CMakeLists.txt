mpsgate_target(mpsgate_suites SHARED torch */*.cpp)
mpsgate_folder(mpsgate_suites PUBLIC)
target_link_libraries(mpsgate_suites PUBLIC mpsgate_engine mpsgate_metal)
# Suites register themselves as the library loads, so a program may name nothing in it.
target_link_options(mpsgate_suites INTERFACE $<$<PLATFORM_ID:Linux>:LINKER:--no-as-needed>)
