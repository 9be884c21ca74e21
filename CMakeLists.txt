cmake_minimum_required(VERSION 3.20)
project(Clew VERSION 0.1.0 LANGUAGES C CXX)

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

set(CLEW_LLVM_VERSION 22 CACHE STRING "Major version of the LLVM and LLDB to build against")
option(CLEW_WERROR "Treat compiler warnings as errors" OFF)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Capstone REQUIRED IMPORTED_TARGET capstone>=4)
find_package(LLVM REQUIRED CONFIG HINTS "/usr/lib/llvm-${CLEW_LLVM_VERSION}")
message(STATUS "Clew: LLVM ${LLVM_PACKAGE_VERSION}, Capstone ${Capstone_VERSION}")

# What every part of Clew is compiled with. LLVM is the shared library that LLDB itself loads.
add_library(clew-base INTERFACE)
target_include_directories(clew-base INTERFACE "${PROJECT_SOURCE_DIR}")
target_include_directories(clew-base SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_compile_options(clew-base INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${CLEW_WERROR}>:-Werror>)
target_compile_definitions(clew-base INTERFACE CLEW_VERSION="${PROJECT_VERSION}")
target_link_libraries(clew-base INTERFACE LLVM Threads::Threads)

add_subdirectory(disasm)
add_subdirectory(unwinders)
add_subdirectory(plugin)
