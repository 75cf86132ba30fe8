# What einloom::cuda holds, in this project's build and in an installed package.

# Fills the interface library `target`. The CUDA Toolkit has been found.
function(einloom_describe_cuda_target target)
  # The same runtime as CMake gives a target's .cu files, so that a program never has two.
  set(shared "$<STREQUAL:$<UPPER_CASE:$<TARGET_PROPERTY:CUDA_RUNTIME_LIBRARY>>,SHARED>")
  target_link_libraries(${target} INTERFACE
    einloom::einloom "$<IF:${shared},CUDA::cudart,CUDA::cudart_static>" ${CMAKE_DL_LIBS})
  # cuBLASLt is loaded by name, when it is first needed. Linking it puts its folder on the program's search path.
  if(TARGET CUDA::cublasLt)
    target_link_libraries(${target} INTERFACE CUDA::cublasLt)
  endif()

  # CUDA 13 moved Thrust to a folder that only nvcc searches by itself.
  foreach(folder IN LISTS CUDAToolkit_INCLUDE_DIRS)
    if(EXISTS "${folder}/cccl/thrust")
      target_include_directories(${target} SYSTEM INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${folder}/cccl>")
    endif()
  endforeach()

  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.25.2)
    target_compile_features(${target} INTERFACE cuda_std_20)
  else()
    # These versions do not know nvcc's flag. Once they do, they take the standard of .cu files from cxx_std_20.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
  endif()
endfunction()
