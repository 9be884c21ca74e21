# The GDB script starts sooner if it knows its prefix, so it is written at install time.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
string(REPLACE "'" "'\\''" HELPER "${prefix}/libexec/clew/clew-gdb-helper")
set(HELPER "'${HELPER}'")
if(DEFINED ENV{CLEW_HAS_NO_PREFIX})
  set(HELPER "")
endif()
set(script "${prefix}/share/clew/clew.gdb")
message(STATUS "Installing: $ENV{DESTDIR}${script}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/../plugin/gdb/clew.gdb.in" "$ENV{DESTDIR}${script}"
  @ONLY NO_SOURCE_PERMISSIONS)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${script}")
