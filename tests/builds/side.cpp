// One side of a program that mixes flags. Each build of this file names its function in EINLOOM_SIDE.
#include "builds/side.hpp"

namespace el = einloom;

namespace builds {
namespace {

template <class... Types>
constexpr std::array<std::size_t, 2 * sizeof...(Types)> layout_of() {
  return {sizeof(Types)..., alignof(Types)...};
}

template <class Matrix>
void fill(Matrix& x) {
  for (el::index_t i = 0; i < x.extent(0); ++i) {
    for (el::index_t j = 0; j < x.extent(1); ++j) x(i, j) = static_cast<float>(i + j);
  }
}

matrix make_matrix(el::index_t rows, el::index_t columns) {
  matrix x = el::empty<float>(rows, columns);
  fill(x);
  return x;
}

std::unique_ptr<small_matrix> make_small_matrix() {
  auto x = std::make_unique<small_matrix>();
  fill(*x);
  return x;
}

float consume_matrix(matrix x) {
  x = 2 * x + 1;
  return el::sum(x).item();
}

float consume_small_matrix(std::unique_ptr<small_matrix> x) {
  *x = 2 * *x + 1;
  return el::sum(*x).item();
}

void update_borrowed(float* data, el::index_t size) {
  auto x = el::borrow(data, size);
  x = 2 * x + 1;
}

}  // namespace

side EINLOOM_SIDE() {
  return {layout_of<matrix, small_matrix, el::fixed<double, 3>, el::view<float, 2>, el::span<float, 2>>(),
          make_matrix,
          make_small_matrix,
          consume_matrix,
          consume_small_matrix,
          update_borrowed};
}

}  // namespace builds
