// The entry point of the Catch2 cases that run on several ranks. The first failure ends them all.
#include <mpi.h>

#include <iostream>

#include <catch2/catch_session.hpp>

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  if (const int status = Catch::Session().run(argc, argv); status != 0) {
    std::cout.flush();
    MPI_Abort(MPI_COMM_WORLD, status);
  }
  MPI_Finalize();
}
