# One program for each file here, and the target `run`, which runs the main one.
include("${PROJECT_SOURCE_DIR}/cmake/example_sources.cmake")
foreach(source IN LISTS einloom_example_sources)
  cmake_path(GET source STEM name)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE einloom_tuned $<$<STREQUAL:${name},image_filters>:einloom_stb>)
endforeach()

add_custom_target(run
  COMMAND "${CMAKE_COMMAND}" -Dprogram=$<TARGET_FILE:nearest_rows>
          -P "${PROJECT_SOURCE_DIR}/cmake/run_with_arguments.cmake"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)
