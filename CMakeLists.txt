# The einloom targets, and the switches for everything that is built around them.
cmake_minimum_required(VERSION 3.25)
project(einloom VERSION 0.1.0 DESCRIPTION "A tensor compiler that runs inside the C++ compiler" LANGUAGES CXX)

option(EINLOOM_BUILD_EXAMPLES "Build the examples" OFF)
option(EINLOOM_BUILD_TESTS "Build the tests" OFF)
option(EINLOOM_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(EINLOOM_INSTALL "Provide install rules" ${PROJECT_IS_TOP_LEVEL})

include(cmake/dependencies.cmake)
einloom_require_xsimd()

add_library(einloom INTERFACE)
add_library(einloom::einloom ALIAS einloom)
target_compile_features(einloom INTERFACE cxx_std_20)
target_include_directories(einloom INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# An installed package looks for xsimd again, in einloom-config.cmake.
target_link_libraries(einloom INTERFACE $<BUILD_INTERFACE:xsimd>)

find_package(OpenMP QUIET COMPONENTS CXX)
if(TARGET OpenMP::OpenMP_CXX)
  add_library(einloom_openmp INTERFACE)
  add_library(einloom::openmp ALIAS einloom_openmp)
  target_link_libraries(einloom_openmp INTERFACE einloom::einloom OpenMP::OpenMP_CXX)
endif()

if(EINLOOM_INSTALL)
  include(cmake/install.cmake)
endif()

if(EINLOOM_BUILD_EXAMPLES OR EINLOOM_BUILD_TESTS OR EINLOOM_BUILD_BENCHMARKS)
  include(cmake/program_settings.cmake)
endif()
if(EINLOOM_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(EINLOOM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(EINLOOM_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
