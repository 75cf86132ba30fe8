# Links two copies of side.cpp that were built with different flags, in both orders: of an inline
# function that both define, the linker keeps the first.
if(NOT "builds/" MATCHES "${EINLOOM_TEST_FILTER}")
  return()
endif()

add_library(builds_main OBJECT builds/main.cpp)
target_link_libraries(builds_main PRIVATE einloom_test_settings)

add_library(builds_plain OBJECT builds/side.cpp)
target_link_libraries(builds_plain PRIVATE einloom_test_settings)
target_compile_definitions(builds_plain PRIVATE EINLOOM_SIDE=first_side)

add_library(builds_tuned OBJECT builds/side.cpp)
target_link_libraries(builds_tuned PRIVATE einloom_test_settings einloom_tuned)
target_compile_definitions(builds_tuned PRIVATE EINLOOM_SIDE=second_side)

einloom_add_test_program(builds_plain_first
  $<TARGET_OBJECTS:builds_plain> $<TARGET_OBJECTS:builds_tuned> $<TARGET_OBJECTS:builds_main>)
einloom_add_test_program(builds_tuned_first
  $<TARGET_OBJECTS:builds_tuned> $<TARGET_OBJECTS:builds_plain> $<TARGET_OBJECTS:builds_main>)
einloom_add_test(builds/plain_first builds_plain_first)
einloom_add_test(builds/tuned_first builds_tuned_first)
