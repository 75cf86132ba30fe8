# The .npy tests that need more than a compiler: a comparison with NumPy, and a fuzzer.
if("io/npy_numpy_check" MATCHES "${EINLOOM_TEST_FILTER}" AND NOT CMAKE_CROSSCOMPILING)
  function(einloom_accept_python_with_numpy accepted python)
    execute_process(COMMAND "${python}" -c "import numpy" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(failed)
      set(${accepted} FALSE PARENT_SCOPE)
    endif()
  endfunction()

  find_program(EINLOOM_PYTHON NAMES python3 python VALIDATOR einloom_accept_python_with_numpy
               DOC "A Python that has NumPy")
  if(EINLOOM_PYTHON)
    einloom_add_test_program(npy_copy io/npy_copy.cpp)
    einloom_add_test(io/npy_numpy_check
      "${EINLOOM_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/io/npy_numpy_check.py" $<TARGET_FILE:npy_copy>)
  else()
    message(STATUS "einloom: no Python with NumPy, so io/npy_numpy_check is left out")
  endif()
endif()

if(EINLOOM_TEST_FUZZ)
  set(EINLOOM_FUZZ_SECONDS 30 CACHE STRING "How long each fuzzer runs")
  einloom_add_test_program(npy_fuzz io/npy_fuzz.cpp)
  target_compile_options(npy_fuzz PRIVATE -fsanitize=fuzzer)
  target_link_options(npy_fuzz PRIVATE -fsanitize=fuzzer)
  # The corpus is the test's own folder. An input is at most 4 KiB, so a large allocation is a fault.
  einloom_add_test(fuzz/npy npy_fuzz -max_total_time=${EINLOOM_FUZZ_SECONDS} -max_len=4096 -malloc_limit_mb=64
                   -timeout=10 -print_final_stats=1 .)
endif()
