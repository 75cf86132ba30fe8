# The tests that need nvcc, left out where there is none. The filter must select the group cuda/, or a file
# of cases: cuda/NAME_cases.cu is the test cuda/NAME, which is skipped where there is no GPU.
set(selected_cases "")
foreach(source IN LISTS cuda_case_sources)
  cmake_path(GET source STEM stem)
  string(REGEX REPLACE "_cases$" "" name ${stem})
  if("cuda/${name}" MATCHES "${EINLOOM_TEST_FILTER}")
    list(APPEND selected_cases ${name})
  endif()
endforeach()
# With no GPU these programs are only compiled, which is slow. So unless more is asked for, a sample is, for one GPU.
find_program(EINLOOM_NVIDIA_SMI nvidia-smi)
set(architectures 80-real 90)
if(EINLOOM_TEST_FILTER STREQUAL "." AND NOT EINLOOM_NVIDIA_SMI AND NOT EINLOOM_TEST_CUDA_IN_FULL)
  list(FILTER selected_cases INCLUDE REGEX "^(mixed|opaque|schedule|thrust|user_kernel)$")
  set(architectures 80-real)
endif()
if(CMAKE_CROSSCOMPILING OR NOT (selected_cases OR "cuda/" MATCHES "${EINLOOM_TEST_FILTER}"))
  return()
endif()

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "The GPUs that the CUDA tests are compiled for")
  enable_language(CUDA)
endif()
if(NOT CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA" OR CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
  message(STATUS "einloom: no nvcc 12 or later, so the CUDA tests are left out")
  return()
endif()

# CMake 3.25.1 does not know that nvcc has C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)
set(nvcc_warning_flags --Werror=all-warnings)

add_executable(cuda_mixed_with_cpp builds/side.cu builds/side.cpp builds/main.cpp)
target_compile_definitions(cuda_mixed_with_cpp PRIVATE EINLOOM_SIDE=$<IF:$<COMPILE_LANGUAGE:CUDA>,first_side,second_side>)
target_compile_options(cuda_mixed_with_cpp PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${EINLOOM_ARCH_FLAGS}>")

foreach(name IN ITEMS mixed_with_cpp)
  target_link_libraries(cuda_${name} PRIVATE einloom_test_settings)
  target_compile_options(cuda_${name} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_warning_flags}>")
  einloom_add_test(cuda/${name} cuda_${name})
endforeach()

add_library(einloom_cuda_cases STATIC EXCLUDE_FROM_ALL ${cuda_case_support})
target_link_libraries(einloom_cuda_cases PUBLIC einloom_test_settings einloom::cuda)

foreach(name IN LISTS selected_cases)
  add_executable(cuda_${name} cuda/${name}_cases.cu)
  target_compile_options(cuda_${name} PRIVATE ${nvcc_warning_flags})
  target_link_libraries(cuda_${name} PRIVATE einloom_cuda_cases)
  einloom_add_test(cuda/${name} cuda_${name})
endforeach()

foreach(header IN LISTS headers)
  if(EINLOOM_TEST_NVCC_ALL_HEADERS OR header MATCHES "^(io/npy[.]hpp|[^/]*)$")
    einloom_write_header_source(${header} cu source)
    einloom_add_test(cuda/headers/${header} "${CMAKE_CUDA_COMPILER}" -std=c++20 -arch=sm_80 ${nvcc_warning_flags}
                     ${include_flags} -c "${source}" -o header.o)
  endif()
endforeach()

# cuda/misuse/NAME.cu must make nvcc print what its first line names.
file(GLOB sources CONFIGURE_DEPENDS cuda/misuse/*.cu)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  einloom_add_test(cuda/misuse/${name} "${CMAKE_CUDA_COMPILER}" -std=c++20 -arch=sm_80 ${include_flags}
                   -cubin "${source}" -o misuse.cubin)
  if(TEST cuda/misuse/${name})
    file(STRINGS "${source}" expected LIMIT_COUNT 1)
    string(REPLACE "// error: " "" expected "${expected}")
    set_tests_properties(cuda/misuse/${name} PROPERTIES PASS_REGULAR_EXPRESSION "(error|fatal)[^\n]*${expected}")
  endif()
endforeach()

# cuda/machine_code/NAME.cu is compiled for each GPU, and its instructions are held to the rules in its comments.
find_program(EINLOOM_CUOBJDUMP cuobjdump HINTS "${CUDAToolkit_BIN_DIR}")
find_package(Python3 3.9 QUIET COMPONENTS Interpreter)
if(NOT EINLOOM_CUOBJDUMP OR NOT Python3_FOUND)
  message(STATUS "einloom: no cuobjdump or no Python, so cuda/machine_code is left out")
  return()
endif()
file(GLOB sources CONFIGURE_DEPENDS cuda/machine_code/*.cu)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  foreach(architecture IN ITEMS sm_80 sm_90)
    einloom_add_test(cuda/machine_code/${name}_${architecture}
      "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/cuda/machine_code/check.py" "${EINLOOM_CUOBJDUMP}" "${source}"
      "${CMAKE_CUDA_COMPILER}" -std=c++20 -arch=${architecture} ${nvcc_warning_flags} ${include_flags})
  endforeach()
endforeach()
