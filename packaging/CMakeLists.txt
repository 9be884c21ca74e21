# An installation has the same layout as the build folder. The programs find each other by that.
install(TARGETS clew DESTINATION bin)
install(TARGETS clew-lldb DESTINATION lib)
install(TARGETS clew-lldb-plugin DESTINATION lib/clew)
install(TARGETS clew-gdb-helper clew-gdb-worker DESTINATION libexec/clew)
install(FILES ../plugin/gdb/commands.gdb DESTINATION libexec/clew)
install(SCRIPT install_gdb_script.cmake)

install(FILES clew.1 DESTINATION share/man/man1)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME clew)
install(FILES ../README.md DESTINATION share/doc/clew)
install(DIRECTORY ../docs DESTINATION share/doc/clew)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_PACKAGE_NAME clew)
set(CPACK_PACKAGE_CONTACT "The Clew maintainers" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION "Clew proves the missing unwind plans from machine code, and steps through
linker stubs to the real callee. Run \"clew setup\" for the lines that load it.")
set(CPACK_VERBATIM_VARIABLES ON)
# With DESTDIR, the GDB script sees the prefix that it will end up in.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
# One package. Going by component keeps CPack from overwriting install_manifest.txt.
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL Unspecified)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "lldb-${LLVM_VERSION_MAJOR} | gdb")
include(CPack)
