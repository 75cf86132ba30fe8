// error: this has no communicator
#include <einloom/mpi.hpp>

namespace el = einloom;

el::mpi::tensor<float, 1> f(const el::tensor<float, 1>& x) { return x + 1; }
