# A project of its own, to be copied. docs/interop.md has the commands.
cmake_minimum_required(VERSION 3.25)
project(linear_algebra LANGUAGES CXX)

find_package(Eigen3 CONFIG REQUIRED)
find_package(LAPACK REQUIRED)
if(NOT TARGET einloom::einloom)
  add_subdirectory(../.. einloom)
endif()

add_executable(linear_algebra main.cpp)
target_link_libraries(linear_algebra PRIVATE einloom::einloom Eigen3::Eigen LAPACK::LAPACK)
