// error: all ranks must fetch this first
#include <iostream>

#include <einloom/mpi.hpp>

namespace el = einloom;

void f(const el::mpi::tensor<float, 1>& x) { std::cout << el::sum(x); }
