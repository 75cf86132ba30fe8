# Targets that hold the compiler settings of this project's own programs. None is exported.
include(CheckCXXCompilerFlag)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)

check_cxx_compiler_flag(-march=native EINLOOM_HAS_MARCH_NATIVE)
if(EINLOOM_HAS_MARCH_NATIVE)
  set(einloom_native_flag -march=native)
endif()
set(EINLOOM_ARCH_FLAGS "${einloom_native_flag}" CACHE STRING "Instruction set flags of tests, examples and benchmarks")

# The library as its fastest user builds it: for the chosen instruction set, and threaded if possible.
add_library(einloom_tuned INTERFACE)
target_compile_options(einloom_tuned INTERFACE ${EINLOOM_ARCH_FLAGS})
target_link_libraries(einloom_tuned INTERFACE einloom::io $<TARGET_NAME_IF_EXISTS:einloom_openmp>)

set(einloom_warning_flags -Wall -Wextra -Wpedantic -Wshadow -Wconversion)
# Catch2 uses __COUNTER__, which is an extension to newer clangs.
check_cxx_compiler_flag(-Wc2y-extensions EINLOOM_WARNS_OF_COUNTER)
if(EINLOOM_WARNS_OF_COUNTER)
  list(APPEND einloom_warning_flags -Wno-c2y-extensions)
endif()
