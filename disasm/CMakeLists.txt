file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(clew-disasm STATIC ${sources})
target_link_libraries(clew-disasm PUBLIC clew-base PRIVATE PkgConfig::Capstone)
clew_precompile(clew-disasm)
