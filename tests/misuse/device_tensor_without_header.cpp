// error: include <einloom/cuda.hpp>
#include <einloom/core/create.hpp>

namespace el = einloom;

auto x = el::zeros<float, el::device>(3);
