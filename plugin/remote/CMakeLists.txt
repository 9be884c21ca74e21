file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(clew-remote STATIC ${sources})
target_link_libraries(clew-remote PUBLIC clew-process)
clew_precompile(clew-remote)
