cmake_minimum_required(VERSION 3.20)
project(Clew VERSION 0.2.0 LANGUAGES C CXX
  DESCRIPTION "Right backtraces in LLDB and GDB for code with no unwind tables")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

option(CLEW_WERROR "Treat compiler warnings as errors" OFF)
option(CLEW_UNITY_BUILD "Compile several files at once, which halves a clean build" ON)
option(BUILD_TESTING "Build the tests" ON)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Capstone REQUIRED capstone>=4)
# LLVM's package reports optional libraries as missing, and Clew needs none of them.
set(CMAKE_MESSAGE_LOG_LEVEL NOTICE)
find_package(LLVM REQUIRED CONFIG HINTS /usr/lib/llvm-22)
unset(CMAKE_MESSAGE_LOG_LEVEL)
if(LLVM_VERSION_MAJOR LESS 22)
  message(FATAL_ERROR "Found LLVM ${LLVM_VERSION_MAJOR} in ${LLVM_DIR}, but Clew is built with 22 or later, "
    "whichever LLDB it is to run in. Install llvm-22-dev and liblldb-22-dev, and configure a new build folder.")
endif()
message(STATUS "Clew: LLVM ${LLVM_PACKAGE_VERSION}, Capstone ${Capstone_VERSION}")

# All is linked statically, so that Clew starts at once and needs nothing of its host's LLVM.
llvm_map_components_to_libnames(llvm_libraries symbolize debuginfopdb object x86disassembler x86desc x86info
  riscvdisassembler riscvdesc riscvinfo)
get_target_property(links LLVMSupport INTERFACE_LINK_LIBRARIES)
list(FILTER links EXCLUDE REGEX "z3|zstd|ZLIB")
foreach(name archive z zstd lz4 lzma capstone)
  find_library(CLEW_STATIC_${name} lib${name}.a REQUIRED)
  list(APPEND links "${CLEW_STATIC_${name}}")
endforeach()
set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${links}")
add_link_options(-fuse-ld=gold LINKER:--gc-sections)

# What every part of Clew is compiled with.
add_library(clew-base INTERFACE)
target_include_directories(clew-base INTERFACE "${PROJECT_SOURCE_DIR}")
target_include_directories(clew-base SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS} ${Capstone_INCLUDE_DIRS})
target_compile_options(clew-base INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers
  # In a batch, GCC takes each source file for a header.
  $<$<AND:$<BOOL:${CLEW_UNITY_BUILD}>,$<CXX_COMPILER_ID:GNU>>:-Wno-subobject-linkage>
  $<$<BOOL:${CLEW_WERROR}>:-Werror>)
target_compile_definitions(clew-base INTERFACE CLEW_VERSION="${PROJECT_VERSION}")
target_link_libraries(clew-base INTERFACE ${llvm_libraries} Threads::Threads)

# Most of a build's time would go on parsing and instantiating the same headers, so they are
# precompiled, and a target's files are compiled in batches. Private names must therefore differ
# within a target. GCC shares headers only between files that are compiled alike, so programs get
# -fPIC too.
function(clew_precompile target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF
    UNITY_BUILD ${CLEW_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 12)
  target_compile_options(${target} PRIVATE -fPIC)
  if(NOT target STREQUAL clew-headers)
    target_precompile_headers(${target} REUSE_FROM clew-headers)
  endif()
endfunction()
file(CONFIGURE OUTPUT headers.cpp CONTENT "")
add_library(clew-headers OBJECT "${PROJECT_BINARY_DIR}/headers.cpp")
target_link_libraries(clew-headers PRIVATE clew-base)
clew_precompile(clew-headers)
target_precompile_headers(clew-headers PRIVATE
  <algorithm> <deque> <functional> <map> <mutex> <set>
  <llvm/ADT/DenseSet.h> <llvm/ADT/StringExtras.h> <llvm/BinaryFormat/Dwarf.h> <llvm/BinaryFormat/ELF.h>
  <llvm/Object/ObjectFile.h> <llvm/Support/DataExtractor.h> <llvm/Support/FileSystem.h>
  <llvm/Support/FormatVariadic.h> <llvm/Support/Path.h>)

# Makes the folder NAME a library, which may use the layers that were declared before it and no others.
# test/self/layers.test holds the includes to the same order.
function(clew_layer name)
  get_property(below GLOBAL PROPERTY CLEW_LAST_LAYER)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(clew-${name} STATIC ${sources})
  target_link_libraries(clew-${name} PUBLIC clew-base ${below})
  clew_precompile(clew-${name})
  set_property(GLOBAL PROPERTY CLEW_LAST_LAYER clew-${name})
endfunction()

add_subdirectory(disasm)
add_subdirectory(unwinders)
add_subdirectory(plugin)
add_subdirectory(packaging)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(test)
endif()
