# Makes MPI::MPI_CXX, if there is an MPI and the project has not looked for one itself.
macro(einloom_look_for_mpi)
  if(NOT TARGET MPI::MPI_CXX)
    # Only the C interface is used. The C++ one was removed from the standard, and is slow to compile.
    if(NOT DEFINED MPI_CXX_SKIP_MPICXX)
      set(MPI_CXX_SKIP_MPICXX TRUE CACHE BOOL "Leave out MPI's C++ interface")
    endif()
    find_package(MPI 3 QUIET COMPONENTS CXX)
  endif()
endmacro()
