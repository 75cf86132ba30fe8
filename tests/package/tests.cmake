# One test for each way in which another project can get einloom.
foreach(route IN ITEMS install archive without_xsimd subdirectory fetch_content without_cmake)
  einloom_add_test(package/${route} "${CMAKE_COMMAND}" -Droute=${route}
    "-Dcheckout=${PROJECT_SOURCE_DIR}" "-Dcompiler=${CMAKE_CXX_COMPILER}"
    "-Dxsimd_headers=$<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>"
    -Dopenmp=$<TARGET_EXISTS:einloom_openmp> -P "${CMAKE_CURRENT_LIST_DIR}/check_route.cmake")
endforeach()

# Never built: it gives clang-tidy a compile command for the consumer.
add_library(package_consumer OBJECT EXCLUDE_FROM_ALL package/consumer/main.cpp)
target_link_libraries(package_consumer PRIVATE einloom_test_settings)
