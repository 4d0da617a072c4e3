cmake_minimum_required(VERSION 3.20)
project(kernel C CXX)

include(CheckCSourceRuns)
include(CheckIPOSupported)
include(CheckTypeSize)
check_c_source_runs("int main(void) { return 0; }" RUNS)
check_ipo_supported(RESULT LTO LANGUAGES C)
check_type_size(long LONG)
try_compile(VERSIONS ${CMAKE_BINARY_DIR}/trial ${CMAKE_SOURCE_DIR}/versions.c)
file(WRITE ${CMAKE_BINARY_DIR}/answers.h
  "${CMAKE_C_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES} "
  "${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES} ${CMAKE_C_COMPILER_AR} ${RUNS} ${LTO} ${LONG} ${VERSIONS}")

add_library(kernel SHARED lib/kernel.c lib/order.cc)
target_include_directories(kernel PUBLIC lib)
add_executable(program tool/main.c)
target_link_libraries(program kernel)
enable_testing()
add_test(NAME program COMMAND program)
