add_subdirectory(cli)
add_subdirectory(remote)
add_subdirectory(lldb)
add_subdirectory(gdb)
