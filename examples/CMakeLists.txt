# One program for each file here, and the target `run`, which runs the main one.
include("${PROJECT_SOURCE_DIR}/cmake/example_sources.cmake")
foreach(source IN LISTS einloom_example_sources)
  cmake_path(GET source STEM name)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE einloom_tuned $<$<IN_LIST:${name},image_filters$<SEMICOLON>classify_image>:einloom_stb>)
endforeach()

add_executable(sentence_embeddings_int8 EXCLUDE_FROM_ALL sentence_embeddings.cpp)
target_link_libraries(sentence_embeddings_int8 PRIVATE einloom_tuned)
target_compile_definitions(sentence_embeddings_int8 PRIVATE IN_INT8)

if(TARGET einloom::mpi)
  add_subdirectory(mpi)
endif()

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER AND TARGET einloom::cuda)
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90 CACHE STRING "The GPUs that CUDA code is compiled for")
  enable_language(CUDA)
  add_executable(gpu_matmul_ladder gpu_matmul_ladder.cu)
  target_link_libraries(gpu_matmul_ladder PRIVATE einloom::cuda)
endif()

add_custom_target(run
  COMMAND "${CMAKE_COMMAND}" -Dprogram=$<TARGET_FILE:nearest_rows>
          -P "${PROJECT_SOURCE_DIR}/cmake/run_with_arguments.cmake"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)
