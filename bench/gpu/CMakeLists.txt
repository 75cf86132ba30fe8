# The two libraries that run_gpu.py loads. bench_gpu is nvcc's, and bench_emulated has the same kernels on the
# tests' emulator.
set(EINLOOM_BENCH_GPU_PARTS "." CACHE STRING "Build only the parts of einloom's rows that match this regular expression")
set(CMAKE_CUDA_ARCHITECTURES 80-real 90-real CACHE STRING "The GPUs that the benchmarks are compiled for")
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)

# Whatever the build type. The emulator tells accesses apart by their place in the code, which more optimisation
# would merge or copy. On a GPU, the host's share of a call is not timed.
set(CMAKE_CUDA_FLAGS_RELEASE "")
set(CMAKE_CXX_FLAGS_RELEASE "")
add_compile_options(-O1 $<$<COMPILE_LANGUAGE:CUDA>:-DNDEBUG>)

set(emulator "${PROJECT_SOURCE_DIR}/tests/cuda/emulator")
file(GLOB emulator_sources CONFIGURE_DEPENDS "${emulator}/source/*.cpp")

add_library(bench_gpu SHARED c_interface.cpp problem.cpp rows.cpp cublas.cu thrust.cu)
target_link_libraries(bench_gpu PRIVATE einloom::cuda CUDA::cublas)

add_library(bench_emulated SHARED EXCLUDE_FROM_ALL c_interface.cpp counts.cpp problem.cpp rows.cpp ${emulator_sources})
target_include_directories(bench_emulated BEFORE PRIVATE "${emulator}")
target_link_libraries(bench_emulated PRIVATE einloom::einloom ${CMAKE_DL_LIBS})
target_compile_options(bench_emulated PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)

foreach(target IN ITEMS bench_gpu bench_emulated)
  target_include_directories(${target} PRIVATE .. "${PROJECT_SOURCE_DIR}")
  target_compile_definitions(${target} PRIVATE BENCH_GPU)
  target_link_libraries(${target} PRIVATE bench_rows OpenMP::OpenMP_CXX)
  target_link_options(${target} PRIVATE LINKER:--no-undefined)
endforeach()

# Compiles the rows that follow `element`, of a file under bench/, as one part of each library.
function(add_part name file element)
  if(NOT name MATCHES "${EINLOOM_BENCH_GPU_PARTS}")
    return()
  endif()
  list(JOIN ARGN "," rows)
  set(text "#define BENCH_ROWS \"${rows}\"\n#define BENCH_ELEMENT ${element}\n#include \"${file}\"\n")
  foreach(suffix IN ITEMS cu cpp)
    file(CONFIGURE OUTPUT ${name}.${suffix} CONTENT "${text}")
  endforeach()
  target_sources(bench_gpu PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${name}.cu")
  target_sources(bench_emulated PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
endfunction()

function(add_contractions name file)
  add_part(${name} ${file} float ${ARGN})
  list(REMOVE_ITEM ARGN matmul_double)
  add_part(${name}_half ${file} einloom::float16 ${ARGN})
endfunction()

add_part(maps kernels/einloom.cpp float trigonometry bias_gelu adam add_transpose channel_affine stepped_slices)
add_part(norms kernels/einloom.cpp float
  softmax softmax_odd softmax_short residual_layer_norm layer_norm_short unit_vectors)
add_part(folds kernels/einloom.cpp float column_moments middle_sum softmax_columns dot argmax_rows)
add_part(filters kernels/stencils_einloom.cpp float blur harris unsharp)
add_part(solvers kernels/stencils_einloom.cpp float heat_3d conjugate_gradient lattice_boltzmann)
add_contractions(products kernels/contractions_einloom.cpp matmul matmul_short matmul_double linear_gelu packed)
add_contractions(batches kernels/contractions_einloom.cpp nearest matrix_vector einsum batched)
add_contractions(attention kernels/contractions_einloom.cpp attention attention_short)
add_contractions(convolutions kernels/convolutions_einloom.cpp conv depthwise)
add_part(ladder gpu/ladder.cu float)
