// What the file built by the C++ compiler offers the one built by nvcc.
#pragma once

#include <einloom/nn.hpp>

namespace host_side {

/// Values from -2 to 2, different for each `seed`.
einloom::tensor<float, 2> make_matrix(einloom::index_t rows, einloom::index_t columns, int seed);
einloom::tensor<float, 2> softmax(einloom::tensor<float, 2> x);
einloom::fixed<float, 2, 2> square_plus_one(einloom::fixed<float, 2, 2> x);

}  // namespace host_side
