# The helper runs at every stop, so it loads nothing but the C library.
file(GLOB sources CONFIGURE_DEPENDS helper/*.cpp)
add_executable(clew-gdb-helper ${sources})
target_include_directories(clew-gdb-helper PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_options(clew-gdb-helper PRIVATE $<TARGET_PROPERTY:clew-base,INTERFACE_COMPILE_OPTIONS>)
target_link_options(clew-gdb-helper PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)

file(GLOB sources CONFIGURE_DEPENDS worker/*.cpp)
add_executable(clew-gdb-worker ${sources})
target_link_libraries(clew-gdb-worker PRIVATE clew-walker)
clew_precompile(clew-gdb-worker)
# Binding to the shared C++ library, and moving LLVM's tables, would take half of most requests.
target_link_options(clew-gdb-worker PRIVATE -static-libstdc++ -static-libgcc -no-pie)

set(programs "${PROJECT_BINARY_DIR}/libexec/clew")
set_target_properties(clew-gdb-helper clew-gdb-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${programs}")
string(REPLACE "'" "'\\''" programs "${programs}")
set(HELPER "'${programs}/clew-gdb-helper'")
configure_file(clew.gdb.in "${PROJECT_BINARY_DIR}/share/clew/clew.gdb" @ONLY)
set(scripts scripts/requests.gdb scripts/stops.gdb scripts/hooks.gdb scripts/commands.gdb)
set(joined "${PROJECT_BINARY_DIR}/libexec/clew/commands.gdb")
add_custom_command(OUTPUT "${joined}" COMMAND "${CMAKE_COMMAND}" -E cat ${scripts} > "${joined}"
  DEPENDS ${scripts} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" VERBATIM)
add_custom_target(clew-gdb ALL DEPENDS clew-gdb-helper clew-gdb-worker "${joined}")
