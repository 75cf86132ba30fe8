# The public functions against NumPy. The C++ side is generated from differential/table.py.
set(selected differential/coverage differential/numpy rerouted/differential/numpy)
list(FILTER selected INCLUDE REGEX "${EINLOOM_TEST_FILTER}")
if(CMAKE_CROSSCOMPILING OR NOT selected)
  return()
endif()
find_program(EINLOOM_PYTHON NAMES python3 python VALIDATOR einloom_accept_python_with_numpy
             DOC "A Python that has NumPy")
execute_process(COMMAND "${EINLOOM_PYTHON}" -c "import ml_dtypes; from numpy import unstack"
                RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
if(failed)
  message(STATUS "einloom: no Python with NumPy 2.1 and ml_dtypes, so differential/ is left out")
  return()
endif()

set(folder "${CMAKE_CURRENT_SOURCE_DIR}/differential")
set(python "${EINLOOM_PYTHON}" -B)
einloom_add_test(differential/coverage ${python} "${folder}/coverage_check.py" "${PROJECT_SOURCE_DIR}/include")

add_library(differential_main OBJECT EXCLUDE_FROM_ALL differential/main.cpp)
target_link_libraries(differential_main PRIVATE einloom_test_settings)

# Builds the test `name` from the cases that `selection` names, in `file_count` files, with the libraries that follow.
function(einloom_add_differential_test name selection file_count)
  if(NOT name IN_LIST selected)
    return()
  endif()
  string(MAKE_C_IDENTIFIER ${name} program)
  set(sources)
  foreach(k RANGE 1 ${file_count})
    list(APPEND sources "${CMAKE_CURRENT_BINARY_DIR}/generated/${program}_${k}.cpp")
  endforeach()
  add_custom_command(OUTPUT ${sources} COMMAND ${python} "${folder}/generate.py" "${selection}" ${sources}
                     DEPENDS "${folder}/generate.py" "${folder}/rows.py" "${folder}/table.py" VERBATIM)
  add_executable(${program} ${sources})
  target_link_libraries(${program} PRIVATE ${ARGN} einloom_test_settings differential_main)
  # The operands are small, so optimising would cost far more than it saves.
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O0)
  einloom_add_test(${name} ${python} "${folder}/check.py" "${selection}" $<TARGET_FILE:${program}>)
endfunction()

set(EINLOOM_DIFFERENTIAL_ROWS "" CACHE STRING "Compare with NumPy, in full, only the rows that match this")
if(EINLOOM_DIFFERENTIAL_ROWS)
  einloom_add_differential_test(differential/numpy "${EINLOOM_DIFFERENTIAL_ROWS}" 2 einloom_tuned)
elseif(EINLOOM_TEST_IN_FULL)
  einloom_add_differential_test(differential/numpy full 12 einloom_tuned)
else()
  einloom_add_differential_test(differential/numpy sample 2 einloom_tuned)
endif()

if(EINLOOM_TEST_IN_FULL AND TARGET einloom_emulated)
  add_library(einloom_rerouted_cases INTERFACE)
  target_compile_options(einloom_rerouted_cases INTERFACE "-include${CMAKE_CURRENT_SOURCE_DIR}/cuda/rerouted.hpp")
  einloom_add_differential_test(rerouted/differential/numpy sample 3 einloom_emulated einloom_rerouted_cases)
endif()
