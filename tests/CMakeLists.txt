# The settings that all tests share, and the list of their kinds. docs/development.md describes each.
set(EINLOOM_TEST_FILTER "." CACHE STRING "Build and run only the tests whose names match this regular expression")
option(EINLOOM_TEST_PACKAGE "Also test each way of consuming the package; may download dependencies" OFF)
option(EINLOOM_TEST_NVCC_ALL_HEADERS "Give nvcc every header alone, not only a sample of the public ones" OFF)
option(EINLOOM_TEST_IN_FULL "Run the kinds of test that are costly to compile in full, not only a sample" OFF)
option(EINLOOM_TEST_FUZZ "Also build the libFuzzer targets; needs clang" OFF)

find_package(Threads REQUIRED)
# Thrust 3 also runs on the CPU, beside the CUDA emulator. Its tests are left out if it is not found.
find_path(EINLOOM_THRUST_FOLDER cuda/std/__cccl/cuda_toolkit.h HINTS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES cccl)

# Any further optimisation costs more time in compiling than it saves in running.
if(NOT CMAKE_BUILD_TYPE)
  set(optimisation_flag -O1)
endif()

# Holds no instruction set and no OpenMP: those come from einloom_tuned.
add_library(einloom_test_settings INTERFACE)
target_compile_options(einloom_test_settings INTERFACE
  ${optimisation_flag} "$<$<COMPILE_LANGUAGE:CXX>:${einloom_warning_flags};-Werror>")
# g++ then collects its garbage less often, which saves a tenth of the time.
target_compile_options(einloom_test_settings INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=1048576>)
target_include_directories(einloom_test_settings INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(einloom_test_settings INTERFACE einloom::io Threads::Threads)

# Linked after the settings, it takes the place of their optimisation.
add_library(einloom_unoptimised INTERFACE)
target_compile_options(einloom_unoptimised INTERFACE -O0)

# For the tests that run a compiler themselves.
set(include_flags "-I${PROJECT_SOURCE_DIR}/include" -isystem "$<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>"
                  -isystem "${einloom_json_headers}")
separate_arguments(user_flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
set(syntax_check "${CMAKE_CXX_COMPILER}" ${user_flags} -std=c++20 -fsyntax-only ${include_flags})

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/include/einloom"
     "${PROJECT_SOURCE_DIR}/include/einloom/*.hpp")
# These need another library. The tests of interop/ include them first, and so check that they compile alone.
list(REMOVE_ITEM headers dlpack.hpp eigen.hpp xtensor.hpp)
set(mpi_headers ${headers})
list(FILTER mpi_headers INCLUDE REGEX "^mpi[/.]")
list(FILTER headers EXCLUDE REGEX "^mpi[/.]")

# The tests that cannot be built, if zlib is missing, as it is in a cross build.
set(einloom_left_out "^$")
if(NOT TARGET ZLIB::ZLIB)
  set(einloom_left_out "^(io/npz|docs/files/|headers/io([.]|/(zip_|npz|inspect)))")
endif()

# Registers the command that follows `name`, if the filter selects it, to run in an empty folder of its own.
function(einloom_add_test name)
  if(NOT name MATCHES "${EINLOOM_TEST_FILTER}" OR name MATCHES "${einloom_left_out}")
    return()
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/scratch/${name}")
  file(MAKE_DIRECTORY "${folder}")
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY "${folder}")
  # Tests run side by side, so a waiting thread must not spin. A program with no GPU to run on returns 77.
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT OMP_WAIT_POLICY=passive SKIP_RETURN_CODE 77)
endfunction()

# Builds a program from the sources that follow `target`.
function(einloom_add_test_program target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE einloom_test_settings einloom_tuned)
endfunction()

include(cmake/python.cmake)
include(cmake/precompiled_headers.cmake)
include(cmake/unit_tests.cmake)
include(cmake/header_tests.cmake)
include(cmake/source_tests.cmake)
include(cmake/compiled_tests.cmake)
include(cmake/io_tests.cmake)
include(cmake/emulated_tests.cmake)
include(cmake/differential_tests.cmake)
include(cmake/document_tests.cmake)
include(cmake/cuda_tests.cmake)
include(cmake/shared_cases_tests.cmake)
include(cmake/interop_tests.cmake)
include(cmake/onnx_tests.cmake)
include(cmake/mpi_tests.cmake)
include(cmake/tune_tests.cmake)
include(cmake/runner_tests.cmake)
include(builds/tests.cmake)
if(EINLOOM_TEST_PACKAGE)
  include(package/tests.cmake)
endif()
