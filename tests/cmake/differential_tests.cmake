# The public functions against NumPy. The C++ side is generated from differential/table.py.
if(CMAKE_CROSSCOMPILING OR NOT ("differential/numpy" MATCHES "${EINLOOM_TEST_FILTER}"
                                OR "differential/coverage" MATCHES "${EINLOOM_TEST_FILTER}"))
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
if(NOT "differential/numpy" MATCHES "${EINLOOM_TEST_FILTER}")
  return()
endif()

set(EINLOOM_DIFFERENTIAL_ROWS "" CACHE STRING "Compare with NumPy, in full, only the rows that match this")
set(selection sample)
set(file_count 2)
if(EINLOOM_DIFFERENTIAL_ROWS)
  set(selection "${EINLOOM_DIFFERENTIAL_ROWS}")
elseif(EINLOOM_TEST_IN_FULL)
  set(selection full)
  set(file_count 12)
endif()
set(sources)
foreach(k RANGE 1 ${file_count})
  list(APPEND sources "${CMAKE_CURRENT_BINARY_DIR}/differential/cases_${k}.cpp")
endforeach()
add_custom_command(OUTPUT ${sources} COMMAND ${python} "${folder}/generate.py" "${selection}" ${sources}
                   DEPENDS "${folder}/generate.py" "${folder}/rows.py" "${folder}/table.py" VERBATIM)
einloom_add_test_program(differential_cases differential/main.cpp ${sources})
# The operands are small, so optimising would cost far more than it saves.
set_source_files_properties(differential/main.cpp ${sources} PROPERTIES COMPILE_OPTIONS -O0)
einloom_add_test(differential/numpy ${python} "${folder}/check.py" "${selection}" $<TARGET_FILE:differential_cases>)
