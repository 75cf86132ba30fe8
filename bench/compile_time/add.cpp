// The least that a user of einloom compiles.
#include <einloom/einloom.hpp>

using matrix = einloom::tensor<float, 2>;

void add(matrix& y, const matrix& a, const matrix& b) { y = a + b; }
