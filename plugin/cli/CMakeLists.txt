file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(clew ${sources})
target_link_libraries(clew PRIVATE clew-unwinders)
clew_precompile(clew)
