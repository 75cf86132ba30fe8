# One program, mpi_NAME, for each file here. Start it with mpirun.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(mpi_${name} "${source}")
  target_link_libraries(mpi_${name} PRIVATE einloom_tuned einloom::mpi)
endforeach()
