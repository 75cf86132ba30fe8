# A project with .cu and .cpp files, which says nothing of C++20, the CUDA Toolkit or Thrust.
cmake_minimum_required(VERSION 3.25)
project(cuda_consumer LANGUAGES CXX CUDA)

if(einloom_folder)
  add_subdirectory("${einloom_folder}" einloom)
else()
  find_package(einloom REQUIRED)
  find_package(einloom 0.1 REQUIRED COMPONENTS cuda)
  find_package(einloom REQUIRED COMPONENTS cuda)
endif()

add_executable(mixed main.cpp scale.cu)
target_link_libraries(mixed PRIVATE einloom::cuda)
