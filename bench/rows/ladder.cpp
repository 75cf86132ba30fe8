// The row of the matrix-product ladder, and its formula as plain loops in float64.
#include "harness/row.hpp"
#include "rows/operands.hpp"

namespace bench {
namespace {

void product(exact_arrays& operands) {
  auto &a = operands[0], &b = operands[1], &c = operands[2];
  const index rows = c.shape[0], columns = c.shape[1], depth = a.shape[1];
  for (index i = 0; i < rows; ++i) {
    for (index k = 0; k < depth; ++k) {
      for (index j = 0; j < columns; ++j) c[i * columns + j] += a[i * depth + k] * b[k * columns + j];
    }
  }
}

}  // namespace

std::vector<row> ladder_rows() {
  constexpr index n = 1024;
  return {{"product", "ladder", "matrix product", {input({n, n}), input({n, n}), output({n, n})}, product}};
}

}  // namespace bench
