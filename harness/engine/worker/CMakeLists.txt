mpsgate_target(mpsgate-worker EXECUTABLE base program/main.cpp)
target_link_libraries(mpsgate-worker PRIVATE mpsgate_engine)
# Linking the engine adds flags that the plain precompiled header lacks.
set_source_files_properties(program/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
