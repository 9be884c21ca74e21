clew_layer(plans)
clew_layer(tables)
clew_layer(platforms)
clew_layer(analysis)
clew_layer(module)
clew_layer(writers)
clew_layer(process)
clew_layer(walker)

# The writer of tables tries its operations on the trace library's own reader.
add_library(clew-table-reader STATIC ../plugin/trace/table.c)
target_link_libraries(clew-writers PUBLIC clew-table-reader)

# The cache is keyed by a hash of the analysis. Only one tiny file is recompiled when it changes.
file(GLOB_RECURSE analysis CONFIGURE_DEPENDS *.h *.cpp *.inc ../disasm/*.h ../disasm/*.cpp)
set(identity "${CMAKE_CURRENT_BINARY_DIR}/analysis_identity.cpp")
add_custom_command(OUTPUT "${identity}"
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${identity}"
    "-DLIBRARIES=${LLVM_PACKAGE_VERSION} ${Capstone_VERSION}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/module/analysis_identity.cmake"
  DEPENDS ${analysis} module/analysis_identity.cmake
  VERBATIM)
target_sources(clew-module PRIVATE "${identity}")
set_source_files_properties("${identity}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
