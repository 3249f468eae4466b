# The engine: everything that runs inside a worker.
mpsgate_target(mpsgate_engine SHARED torch
  calls/*.cpp cases/*.cpp check/*.cpp device/*.cpp mutators/*.cpp seeds/*.cpp
  shrink/*.cpp suite/*.cpp worker/*.cpp)
target_link_libraries(mpsgate_engine PRIVATE mpsgate_oracles mpsgate_suites
                      PUBLIC mpsgate_reports mpsgate_faults mpsgate_metal)

# Each of these folders builds a program or module of its own.
mpsgate_subfolders()
