// The same as add.cpp, with xtensor and xsimd.
#define XTENSOR_USE_XSIMD
#include <xtensor/containers/xtensor.hpp>

using matrix = xt::xtensor<float, 2>;

void add(matrix& y, const matrix& a, const matrix& b) { y = a + b; }
