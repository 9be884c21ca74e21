# Tells lit and the benchmarks which LLVM this build belongs to.
file(CONFIGURE OUTPUT paths.json CONTENT "{\"llvm_tools\": \"${LLVM_TOOLS_BINARY_DIR}\"}\n")

# Clew builds without GoogleTest, but then the test suite fails rather than skip the unit tests.
find_package(GTest CONFIG)
if(GTest_FOUND)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/*.cpp)
  add_executable(clew-unit-tests ${sources})
  target_link_libraries(clew-unit-tests PRIVATE clew-remote clew-walker GTest::gmock GTest::gtest_main)
  # Optimizing them would take longer than running them.
  target_compile_options(clew-unit-tests PRIVATE -O0)
  target_precompile_headers(clew-unit-tests PRIVATE <gmock/gmock.h> <llvm/Support/Error.h>)
  set_target_properties(clew-unit-tests PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/unit")
endif()

# Replays what fuzzing has found. `./dev fuzz` builds it with libFuzzer and sanitizers instead.
add_executable(clew-fuzz fuzz/Inputs/fuzz_targets.cpp)
target_link_libraries(clew-fuzz PRIVATE clew-remote clew-walker)
set_target_properties(clew-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  target_compile_definitions(clew-fuzz PRIVATE CLEW_LIBFUZZER)
  target_link_options(clew-fuzz PRIVATE -fsanitize=fuzzer)
endif()

add_test(NAME lit COMMAND "${LLVM_TOOLS_BINARY_DIR}/lit" --verbose
  "--param=build=${PROJECT_BINARY_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
