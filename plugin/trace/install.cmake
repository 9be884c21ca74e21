# Installs the library with a CMake package and a pkg-config file. Both can be moved with the prefix.
# The version is repeated here because this folder can be built alone.
set(version 0.2.0)

install(TARGETS clew-trace EXPORT ClewTrace ARCHIVE DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY include/clew DESTINATION include)

set_target_properties(clew-trace PROPERTIES EXPORT_NAME trace)
install(EXPORT ClewTrace NAMESPACE Clew:: FILE ClewTraceConfig.cmake DESTINATION lib/cmake/ClewTrace)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(ClewTraceConfigVersion.cmake
  VERSION ${version} COMPATIBILITY AnyNewerVersion)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/ClewTraceConfigVersion.cmake" DESTINATION lib/cmake/ClewTrace)

configure_file(clew-trace.pc.in clew-trace.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/clew-trace.pc" DESTINATION lib/pkgconfig)
