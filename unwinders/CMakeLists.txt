file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(clew-unwinders STATIC ${sources})
target_link_libraries(clew-unwinders PUBLIC clew-disasm)

pkg_check_modules(Lzma REQUIRED IMPORTED_TARGET liblzma)
target_link_libraries(clew-unwinders PRIVATE PkgConfig::Lzma)

# The cache is keyed by a hash of the analysis. Only one tiny file is recompiled when it changes.
file(GLOB_RECURSE analysis CONFIGURE_DEPENDS *.h *.cpp *.inc ../disasm/*.h ../disasm/*.cpp)
set(identity "${CMAKE_CURRENT_BINARY_DIR}/analysis_identity.cpp")
add_custom_command(OUTPUT "${identity}"
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${identity}"
    "-DLIBRARIES=${LLVM_PACKAGE_VERSION} ${Capstone_VERSION}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/cache/analysis_identity.cmake"
  DEPENDS ${analysis} cache/analysis_identity.cmake
  VERBATIM)
target_sources(clew-unwinders PRIVATE "${identity}")
clew_precompile(clew-unwinders)
