# The host's side of libclew-trace. It shares the library's reader of tables.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(clew-embed STATIC ${sources} ../trace/table.c)
set_source_files_properties(../trace/table.c PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(clew-embed PUBLIC clew-unwinders)
target_link_libraries(clew PRIVATE clew-embed)
add_dependencies(clew clew-trace)
clew_precompile(clew-embed)
