// Solves Poisson's equation on a rectangle by conjugate gradients, without storing the matrix.
#pragma once

#include <algorithm>
#include <cmath>
#include <iostream>

#include <einloom/einloom.hpp>

namespace poisson {

namespace el = einloom;
using el::index_t;
using grid = el::tensor<double, 2>;

/// The matrix: minus the 5-point Laplacian, with zeros all around the grid.
inline constexpr auto apply = el::fuse([](auto v) {
  auto u = el::extend(v, el::constant(0));
  return el::compute(v.shape(), [&](auto i, auto j) {
    return 4 * u(i, j) - (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1));
  });
});

inline constexpr auto curvature = el::fuse([](auto p) { return el::sum(p * apply(p)); });

/// Moves the solution `x` along `p`. Gives it, its residual, and that residual's squared length.
inline constexpr auto advance = el::fuse([](auto x, auto r, auto p, auto step) {
  auto new_r = r - step * apply(p);
  return el::tuple(x + step * p, new_r, el::sum(new_r * new_r));
});

// The stencil, both updates and the dot product are one pass over memory.
using advanced = decltype(advance(grid(), grid(), grid(), 0.0));
static_assert(el::kernel_count<advanced> <= 1 && el::temporary_count<advanced> == 0);
static_assert(el::temporary_count<decltype(curvature(grid()))> == 0);

/// The x for which `apply(x)` is `b`, to within `tolerance` of the length of `b`.
template <class Grid>
Grid solve(const Grid& b, double tolerance) {
  Grid x = el::zeros_like(b), r = b, p = b;
  el::tensor<double, 0> squared = el::sum(r * r);
  const double goal = tolerance * tolerance * squared.item();
  index_t iterations = 0;
  for (; squared.item() > goal && iterations < b.size(); ++iterations) {
    const double before = squared.item();
    el::tie(x, r, squared) = advance(x, r, p, before / curvature(p).item());
    p = r + squared.item() / before * p;
  }
  std::cout << iterations << " iterations\n";
  return x;
}

/// The largest element of `b - apply(x)`, with plain loops.
inline double residual_with_loops(const grid& x, const grid& b) {
  const index_t rows = x.extent(0), columns = x.extent(1);
  const auto at = [&](index_t i, index_t j) {
    return i >= 0 && i < rows && j >= 0 && j < columns ? x(i, j) : 0;
  };
  double worst = 0;
  for (index_t i = 0; i < rows; ++i) {
    for (index_t j = 0; j < columns; ++j) {
      const double error = b(i, j) - 4 * x(i, j) + at(i - 1, j) + at(i + 1, j) + at(i, j - 1) + at(i, j + 1);
      if (std::isnan(error)) return error;
      worst = std::max(worst, std::abs(error));
    }
  }
  return worst;
}

/// Two opposite charges in an earthed box.
inline grid two_charges() {
  grid charges = el::zeros<double>(90, 125);
  charges(30, 40) = 1;
  charges(55, 100) = -1;
  return charges;
}

/// Prints how good `potential` is, and returns whether it is good enough.
inline bool report(const grid& potential, const grid& charges) {
  const double residual = residual_with_loops(potential, charges);
  std::cout << "the potential at the charges is " << potential(30, 40) << " and " << potential(55, 100)
            << ", and the largest residual is " << residual << '\n';
  return residual < 1e-9;
}

}  // namespace poisson
