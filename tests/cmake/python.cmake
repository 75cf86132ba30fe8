# Finds the Python of the tests that compare with other packages.
function(einloom_accept_python_with_numpy accepted python)
  execute_process(COMMAND "${python}" -c "import numpy" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    set(${accepted} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(EINLOOM_PYTHON NAMES python3 python VALIDATOR einloom_accept_python_with_numpy
             DOC "A Python that has NumPy")

# Sets `missing` if that Python cannot run the statement `imports`, and then says that `tests` are left out.
function(einloom_try_imports missing imports tests)
  execute_process(COMMAND "${EINLOOM_PYTHON}" -c "${imports}" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    message(STATUS "einloom: no Python can '${imports}', so ${tests} is left out")
  endif()
  set(${missing} "${failed}" PARENT_SCOPE)
endfunction()
