# The tests of file formats that need more than a compiler: comparisons with Python packages, and fuzzers.

# The test io/`script` gives files to the program `format`_copy. It needs the Python `modules`.
function(einloom_add_format_check format script modules)
  if(NOT "io/${script}" MATCHES "${EINLOOM_TEST_FILTER}" OR CMAKE_CROSSCOMPILING)
    return()
  endif()
  einloom_try_imports(missing "import ${modules}" io/${script})
  if(missing)
    return()
  endif()
  einloom_add_test_program(${format}_copy io/${format}_copy.cpp)
  einloom_add_test(io/${script}
    "${EINLOOM_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/io/${script}.py" $<TARGET_FILE:${format}_copy>)
endfunction()

einloom_add_format_check(npy npy_numpy_check numpy)
einloom_add_format_check(safetensors safetensors_package_check "numpy, ml_dtypes, safetensors")
set(formats npy safetensors csv)
if(TARGET ZLIB::ZLIB)
  einloom_add_format_check(npz_and_csv npz_and_csv_check numpy)
  list(APPEND formats npz)
endif()
# Optimising these would take longer than running them.
set_source_files_properties(io/safetensors_copy.cpp io/safetensors_test.cpp io/npz_and_csv_copy.cpp io/npz_test.cpp
                            io/csv_test.cpp PROPERTIES COMPILE_OPTIONS -O0)

if(EINLOOM_TEST_FUZZ)
  set(EINLOOM_FUZZ_SECONDS 30 CACHE STRING "How long the fuzzers run, in all")
  list(LENGTH formats count)
  # Rounded up, since to libFuzzer 0 means for ever.
  math(EXPR seconds "(${EINLOOM_FUZZ_SECONDS} + ${count} - 1) / ${count}")
  foreach(format IN LISTS formats)
    einloom_add_test_program(${format}_fuzz io/${format}_fuzz.cpp)
    target_compile_options(${format}_fuzz PRIVATE -fsanitize=fuzzer)
    target_link_options(${format}_fuzz PRIVATE -fsanitize=fuzzer)
    # The corpus is the test's own folder. An input is at most 4 KiB, so a large allocation is a fault.
    einloom_add_test(fuzz/${format} ${format}_fuzz -max_total_time=${seconds} -max_len=4096 -malloc_limit_mb=64
                     -timeout=10 -print_final_stats=1 .)
  endforeach()
endif()
