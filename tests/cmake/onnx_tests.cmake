# The converter of ONNX models. Its tests run the compiler themselves, on the code that it writes.
if(CMAKE_CROSSCOMPILING OR NOT ("onnx/converter" MATCHES "${EINLOOM_TEST_FILTER}" OR EINLOOM_TEST_FILTER MATCHES "onnx"))
  return()
endif()
find_program(EINLOOM_PYTHON NAMES python3 python VALIDATOR einloom_accept_python_with_numpy
             DOC "A Python that has NumPy")
execute_process(COMMAND "${EINLOOM_PYTHON}" -c "import onnx, safetensors" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
if(failed)
  message(STATUS "einloom: no Python with onnx and safetensors, so onnx/ is left out")
  return()
endif()

set(flags "${CMAKE_CXX_FLAGS} -isystem '$<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>'")
string(APPEND flags " -isystem '${einloom_json_headers}'")
set(environment "${CMAKE_COMMAND}" -E env "CXX=${CMAKE_CXX_COMPILER}" PYTHONDONTWRITEBYTECODE=1)
set(on_host ${environment} "CXXFLAGS=${flags}" "${EINLOOM_PYTHON}")
set(folder "${CMAKE_CURRENT_SOURCE_DIR}/onnx")

einloom_add_test(onnx/converter ${on_host} "${folder}/converter_test.py")
einloom_add_test(onnx/models ${on_host} "${folder}/models_test.py")
if(NOT EINLOOM_TEST_IN_FULL)
  einloom_add_test(onnx/nodes ${on_host} "${folder}/node_tests.py" --sample)
  return()
endif()

einloom_add_test(onnx/nodes ${on_host} "${folder}/node_tests.py")
if(TEST onnx/nodes)
  set_tests_properties(onnx/nodes PROPERTIES TIMEOUT 7200)
endif()
if(TARGET einloom_emulator AND "onnx/emulated" MATCHES "${EINLOOM_TEST_FILTER}")
  set_target_properties(einloom_emulator PROPERTIES EXCLUDE_FROM_ALL OFF)
  einloom_add_test(onnx/emulated ${environment} EINLOOM_SPACE=device "LDLIBS='$<TARGET_FILE:einloom_emulator>'"
    "CXXFLAGS=${flags} -I'${CMAKE_CURRENT_SOURCE_DIR}/cuda/emulator'" "${EINLOOM_PYTHON}" "${folder}/models_test.py")
endif()
