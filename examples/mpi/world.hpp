// Starts and ends MPI for an example, and lets only rank 0 print.
#pragma once

#include <iostream>

#include <einloom/mpi.hpp>

struct world {
  world() {
    // Only the main thread calls MPI, whatever threads the kernels use.
    int provided = 0, rank = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank != 0) {
      std::cout.setstate(std::ios::failbit);
      std::cerr.setstate(std::ios::failbit);
    }
  }
  world(const world&) = delete;
  world& operator=(const world&) = delete;
  ~world() { MPI_Finalize(); }
};
