# libclew-trace. This folder is also a project by itself, which needs only a C compiler.
cmake_minimum_required(VERSION 3.13)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(ClewTrace LANGUAGES C)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(clew-trace STATIC ${sources})
target_include_directories(clew-trace INTERFACE
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_compile_options(clew-trace PRIVATE -Wall -Wextra $<$<BOOL:${CLEW_WERROR}>:-Werror>)
option(CLEW_TRACE_EH_FRAME "Read the .eh_frame of modules that have no table" ON)
target_compile_definitions(clew-trace PRIVATE $<$<NOT:$<BOOL:${CLEW_TRACE_EH_FRAME}>>:CLEW_TRACE_NO_EH_FRAME>)
set_target_properties(clew-trace PROPERTIES
  C_STANDARD 11
  POSITION_INDEPENDENT_CODE ON
  ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
configure_file(include/clew/trace.h "${PROJECT_BINARY_DIR}/include/clew/trace.h" COPYONLY)
include(install.cmake)
