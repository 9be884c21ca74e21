# The host's side of libclew-trace. It shares the library's reader of tables.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(clew-embed STATIC ${sources} ../trace/table.c)
target_link_libraries(clew-embed PUBLIC clew-unwinders)
target_link_libraries(clew PRIVATE clew-embed)
add_dependencies(clew clew-trace)
