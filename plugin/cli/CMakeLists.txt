file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(clew ${sources})
target_link_libraries(clew PRIVATE clew-walker)
clew_precompile(clew)
add_dependencies(clew clew-trace)
# Each command has its own `command` and `run`.
set_target_properties(clew PROPERTIES UNITY_BUILD OFF)
# Binding to the shared C++ library would take a tenth of a cached backtrace.
target_link_options(clew PRIVATE -static-libstdc++ -static-libgcc)
