find_path(LLDB_INCLUDE_DIR lldb/API/SBDebugger.h HINTS ${LLVM_INCLUDE_DIRS} REQUIRED)
find_library(LLDB_LIBRARY NAMES lldb lldb-${LLVM_VERSION_MAJOR} HINTS ${LLVM_LIBRARY_DIRS} REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(clew-lldb MODULE ${sources})
target_include_directories(clew-lldb SYSTEM PRIVATE "${LLDB_INCLUDE_DIR}")
target_link_libraries(clew-lldb PRIVATE clew-remote clew-unwinders "${LLDB_LIBRARY}")
target_link_options(clew-lldb PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
