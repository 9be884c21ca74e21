find_path(LLDB_INCLUDE_DIR lldb/API/SBDebugger.h HINTS ${LLVM_INCLUDE_DIRS} REQUIRED)
find_library(LLDB_LIBRARY NAMES lldb lldb-${LLVM_VERSION_MAJOR} HINTS ${LLVM_LIBRARY_DIRS} REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources "${CMAKE_CURRENT_SOURCE_DIR}/loader/loader.cpp")
add_library(clew-lldb-plugin MODULE ${sources})
target_include_directories(clew-lldb-plugin SYSTEM PRIVATE "${LLDB_INCLUDE_DIR}")
target_link_libraries(clew-lldb-plugin PRIVATE clew-remote clew-walker "${LLDB_LIBRARY}")
clew_precompile(clew-lldb-plugin)
target_link_options(clew-lldb-plugin PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
set_target_properties(clew-lldb-plugin PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/clew")

# Two builds of one LLDB version can differ in their library's name, so that is what must match.
execute_process(COMMAND "${CMAKE_OBJDUMP}" -p "${LLDB_LIBRARY}" OUTPUT_VARIABLE headers
  COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "SONAME +([^\n]+)" headers "${headers}")
add_library(clew-lldb MODULE loader/loader.cpp)
target_compile_definitions(clew-lldb PRIVATE
  CLEW_LLDB_SONAME="${CMAKE_MATCH_1}"
  CLEW_LLDB_VERSION="${LLVM_VERSION_MAJOR}"
  CLEW_PLUGIN="clew/$<TARGET_FILE_NAME:clew-lldb-plugin>")
target_compile_options(clew-lldb PRIVATE $<TARGET_PROPERTY:clew-base,INTERFACE_COMPILE_OPTIONS>)
target_link_libraries(clew-lldb PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(clew-lldb clew-lldb-plugin)
