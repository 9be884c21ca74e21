find_path(LLDB_INCLUDE_DIR lldb/API/SBDebugger.h HINTS ${LLVM_INCLUDE_DIRS} REQUIRED)

# Neither links to liblldb, whose name differs from one build to the next. The host has it loaded.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources "${CMAKE_CURRENT_SOURCE_DIR}/loader/loader.cpp")
add_library(clew-lldb-plugin MODULE ${sources})
target_include_directories(clew-lldb-plugin SYSTEM PRIVATE "${LLDB_INCLUDE_DIR}")
target_link_libraries(clew-lldb-plugin PRIVATE clew-remote clew-walker)
clew_precompile(clew-lldb-plugin)
# Its own LLVM must never meet the host's.
file(CONFIGURE OUTPUT exports CONTENT "{ global: _ZN4lldb16PluginInitializeENS_10SBDebuggerE; local: *; };\n")
target_link_options(clew-lldb-plugin PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports")
set_target_properties(clew-lldb-plugin PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/clew")

add_library(clew-lldb MODULE loader/loader.cpp)
target_compile_definitions(clew-lldb PRIVATE CLEW_PLUGIN="clew/$<TARGET_FILE_NAME:clew-lldb-plugin>")
target_compile_options(clew-lldb PRIVATE $<TARGET_PROPERTY:clew-base,INTERFACE_COMPILE_OPTIONS>)
target_link_libraries(clew-lldb PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(clew-lldb clew-lldb-plugin)
