# A project of its own, to be copied: the module `fused`. docs/interop.md has the commands.
cmake_minimum_required(VERSION 3.25)
project(fused LANGUAGES CXX)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
if(NOT TARGET einloom::einloom)
  add_subdirectory(../.. einloom)
endif()

# Without NOMINSIZE, nanobind would have the kernels optimised for size.
nanobind_add_module(fused NOMINSIZE NB_SUPPRESS_WARNINGS module.cpp)
target_link_libraries(fused PRIVATE einloom::einloom $<TARGET_NAME_IF_EXISTS:einloom::openmp>)
