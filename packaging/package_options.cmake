# CPack reads this once for each kind of package.
if(CPACK_GENERATOR STREQUAL DEB)
  # With DESTDIR, the GDB script sees the prefix that it will end up in.
  set(CPACK_SET_DESTDIR ON)
  set(CPACK_INSTALL_PREFIX /usr)
  unset(ENV{CLEW_HAS_NO_PREFIX})
else()
  set(CPACK_SET_DESTDIR OFF)
  set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
  set(ENV{CLEW_HAS_NO_PREFIX} 1)
endif()
