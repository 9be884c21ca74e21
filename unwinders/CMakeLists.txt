file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(clew-unwinders STATIC ${sources})
target_link_libraries(clew-unwinders PUBLIC clew-disasm)
