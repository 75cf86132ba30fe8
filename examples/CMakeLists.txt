# One program for each file here, and the target `run`, which runs the main one.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE einloom_tuned)
endforeach()

add_custom_target(run
  COMMAND "${CMAKE_COMMAND}" -Dprogram=$<TARGET_FILE:nearest_rows>
          -P "${PROJECT_SOURCE_DIR}/cmake/run_with_arguments.cmake"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)
