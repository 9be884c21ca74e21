file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(clew ${sources})
target_link_libraries(clew PRIVATE clew-walker)
clew_precompile(clew)
add_dependencies(clew clew-trace)
# Each command has its own `command` and `run`.
set_target_properties(clew PROPERTIES UNITY_BUILD OFF)
