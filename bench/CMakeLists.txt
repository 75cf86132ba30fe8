# The benchmark programs, and a shared library of each C++ peer's kernels for run.py to load.
find_package(OpenMP REQUIRED COMPONENTS CXX)

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_library(bench_settings INTERFACE)
target_include_directories(bench_settings INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(bench_settings INTERFACE ${EINLOOM_ARCH_FLAGS} -Wall -Wextra)

add_library(bench_rows OBJECT harness/describe.cpp harness/kernel.cpp harness/sample.cpp
  rows/contractions.cpp rows/half.cpp rows/ladder.cpp rows/memory_bound.cpp rows/passes.cpp rows/stencils.cpp)
target_link_libraries(bench_rows PRIVATE bench_settings einloom::einloom OpenMP::OpenMP_CXX)
# Whatever the build type, as the references would otherwise take most of a run.
target_compile_options(bench_rows PRIVATE -O3)
set_target_properties(bench_rows PROPERTIES POSITION_INDEPENDENT_CODE ON)

if(EINLOOM_BUILD_GPU_BENCHMARKS)
  add_subdirectory(gpu)
endif()
if(NOT EINLOOM_BUILD_BENCHMARKS)
  return()
endif()

find_package(benchmark REQUIRED)
find_package(Eigen3 5 CONFIG QUIET)
find_package(xtensor 0.27 CONFIG QUIET)

add_library(bench_harness SHARED harness/c_interface.cpp harness/copy.cpp harness/peak.cpp harness/problem.cpp)
target_link_libraries(bench_harness PUBLIC bench_settings OpenMP::OpenMP_CXX PRIVATE bench_rows xsimd)

add_executable(memory_bound memory_bound.cpp)
target_link_libraries(memory_bound PRIVATE bench_harness benchmark::benchmark)
# Nothing names a symbol of the kernel libraries: they register themselves when loaded.
target_link_options(memory_bound PRIVATE LINKER:--no-as-needed)

add_executable(small small/main.cpp)
target_link_libraries(small PRIVATE bench_settings benchmark::benchmark OpenMP::OpenMP_CXX)

# Builds kernels/NAME.cpp and, if there is one, small/NAME.cpp against the given libraries.
function(add_peer name)
  add_library(bench_${name} SHARED kernels/${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE bench_harness ${ARGN})
  set_target_properties(bench_${name} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_link_libraries(memory_bound PRIVATE bench_${name})
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/small/${name}.cpp")
    add_library(small_${name} OBJECT small/${name}.cpp)
    target_link_libraries(small_${name} PRIVATE bench_settings benchmark::benchmark ${ARGN})
    target_sources(small PRIVATE $<TARGET_OBJECTS:small_${name}>)
  endif()
endfunction()

# Never built: it gives clang-tidy compile commands for the files that run.py compiles itself.
add_library(compile_time_files OBJECT EXCLUDE_FROM_ALL
  compile_time/add.cpp compile_time/softmax_and_layer_norm.cpp compile_time/twenty_assignments.cpp)
target_link_libraries(compile_time_files PRIVATE einloom::einloom)

add_peer(einloom einloom::openmp)
add_peer(half einloom::openmp)
add_peer(passes einloom::openmp)
add_peer(stencils_einloom einloom::openmp)
add_peer(time_blocking einloom::openmp)
add_peer(loops einloom::openmp)
add_peer(contractions_einloom einloom::openmp)
target_sources(bench_contractions_einloom PRIVATE kernels/convolutions_einloom.cpp)
add_peer(ladder einloom::openmp)
target_include_directories(bench_ladder PRIVATE "${PROJECT_SOURCE_DIR}")

set(EINLOOM_BENCH_STENCILS "" CACHE STRING "The stencil rows that einloom is built for, between commas; empty for all")
target_compile_definitions(bench_stencils_einloom PRIVATE "BENCH_ROWS=\"${EINLOOM_BENCH_STENCILS}\"")
set(EINLOOM_BENCH_CONTRACTIONS "" CACHE STRING "The same for the contraction rows")
target_compile_definitions(bench_contractions_einloom PRIVATE "BENCH_ROWS=\"${EINLOOM_BENCH_CONTRACTIONS}\"")

option(EINLOOM_BENCH_ABLATION "Build the models at every level of the ablation, which takes several times longer" ON)
foreach(model bert bert_int8 resnet lstm mmoe resnext efficientnet swin)
  add_library(bench_model_${model} SHARED EXCLUDE_FROM_ALL kernels/models.cpp)
  target_link_libraries(bench_model_${model} PRIVATE bench_settings einloom::io einloom::openmp)
  target_include_directories(bench_model_${model} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_definitions(bench_model_${model} PRIVATE
    "BENCH_ROWS=\"${model}\"" "BENCH_ABLATION=$<AND:$<BOOL:${EINLOOM_BENCH_ABLATION}>,$<NOT:$<STREQUAL:${model},bert_int8>>>")
  set_target_properties(bench_model_${model} PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON EXPORT_COMPILE_COMMANDS OFF)
endforeach()
# clang-tidy reads the file once.
set_target_properties(bench_model_mmoe PROPERTIES EXPORT_COMPILE_COMMANDS "${CMAKE_EXPORT_COMPILE_COMMANDS}")

foreach(row perceptron digits minilm_layer heat)
  add_library(bench_training_${row} SHARED EXCLUDE_FROM_ALL kernels/training/${row}.cpp kernels/training/c_interface.cpp)
  target_link_libraries(bench_training_${row} PRIVATE bench_settings einloom::openmp)
  target_include_directories(bench_training_${row} PRIVATE "${PROJECT_SOURCE_DIR}")
  set_target_properties(bench_training_${row} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endforeach()

add_library(bench_int8_products SHARED EXCLUDE_FROM_ALL kernels/int8_products.cpp)
target_link_libraries(bench_int8_products PRIVATE bench_settings einloom::openmp)
set_target_properties(bench_int8_products PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

add_library(bench_sorting SHARED EXCLUDE_FROM_ALL kernels/sorting.cpp)
target_link_libraries(bench_sorting PRIVATE bench_settings einloom::openmp)
set_target_properties(bench_sorting PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

add_executable(attention_memory attention_memory.cpp)
target_link_libraries(attention_memory PRIVATE bench_settings einloom::einloom)

if(TARGET ZLIB::ZLIB)
  add_executable(load_file load_file.cpp)
  target_link_libraries(load_file PRIVATE bench_settings einloom::io)
endif()

if(Eigen3_FOUND)
  add_peer(eigen Eigen3::Eigen)
  add_peer(stencils_eigen Eigen3::Eigen)
  add_peer(contractions_eigen Eigen3::Eigen)
  # Tuned for Zen, g++ reloads an operand for every FMA of Eigen's product kernel, which then takes far longer.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    target_compile_options(bench_contractions_eigen PRIVATE -mtune=haswell)
  endif()
  add_subdirectory(sweep)
  set(eigen_include "$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>")
  add_subdirectory(programs)
else()
  message(STATUS "einloom: the peer Eigen 5 is missing")
endif()

if(xtensor_FOUND)
  add_library(xtensor_with_xsimd INTERFACE)
  target_link_libraries(xtensor_with_xsimd INTERFACE xtensor xsimd)
  target_compile_definitions(xtensor_with_xsimd INTERFACE XTENSOR_USE_XSIMD)
  add_peer(xtensor xtensor_with_xsimd)
  add_peer(stencils_xtensor xtensor_with_xsimd)
  set(xtensor_include "$<TARGET_PROPERTY:xtensor,INTERFACE_INCLUDE_DIRECTORIES>")
else()
  message(STATUS "einloom: the peer xtensor 0.27 is missing")
endif()

if(TARGET einloom::mpi)
  add_executable(ranks mpi/main.cpp mpi/heat.cpp mpi/conjugate_gradient.cpp)
  target_include_directories(ranks PRIVATE "${PROJECT_SOURCE_DIR}/examples")
  target_compile_options(ranks PRIVATE -fopenmp-simd)
  target_link_libraries(ranks PRIVATE bench_settings einloom::mpi)
  set(mpi_launcher "${MPIEXEC_EXECUTABLE}")
endif()

# What run.py needs to know of this build. A missing peer has an empty version.
file(GENERATE OUTPUT build.json CONTENT "{
  \"compiler\": \"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\",
  \"program\": \"${CMAKE_CXX_COMPILER}\",
  \"openmp\": \"${OpenMP_CXX_FLAGS}\",
  \"mpiexec\": \"${mpi_launcher}\",
  \"flags\": \"${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE} $<JOIN:${EINLOOM_ARCH_FLAGS}, >\",
  \"include_folders\": \"${PROJECT_SOURCE_DIR}/include;$<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>;${xtensor_include};${eigen_include}\",
  \"versions\": {\"einloom\": \"${PROJECT_VERSION}\", \"eigen\": \"${Eigen3_VERSION}\", \"xtensor\": \"${xtensor_VERSION}\"}
}
")
