// The stencil rows: their shapes, their data, and their formulas as plain loops in float64.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "harness/row.hpp"
#include "rows/constants.hpp"
#include "rows/operands.hpp"

namespace bench {
namespace {

template <class Element>
void fill(exact_array& y, Element element) {
#pragma omp parallel for
  for (index i = 0; i < y.shape[0]; ++i) {
    for (index j = 0; j < y.shape[1]; ++j) y[i * y.shape[1] + j] = element(i, j);
  }
}

template <class Element>
void fill_volume(exact_array& y, Element element) {
#pragma omp parallel for
  for (index i = 0; i < y.shape[0]; ++i) {
    for (index j = 0, next = i * y.shape[1] * y.shape[2]; j < y.shape[1]; ++j) {
      for (index k = 0; k < y.shape[2]; ++k) y[next++] = element(i, j, k);
    }
  }
}

template <class Element>
exact_array matrix(index rows, index columns, Element element) {
  exact_array y{{rows, columns}, std::vector<double>(static_cast<std::size_t>(rows * columns))};
  fill(y, element);
  return y;
}

index nearest(index i, index extent) { return std::clamp<index>(i, 0, extent - 1); }
index mirrored(index i, index extent) { return extent - 1 - std::abs(extent - 1 - std::abs(i)); }

/// The nearest element, which is the edge rule.
double at(exact_array& x, index i, index j) {
  return x[nearest(i, x.shape[0]) * x.shape[1] + nearest(j, x.shape[1])];
}
double at(exact_array& x, index i, index j, index k) {
  return x[(nearest(i, x.shape[0]) * x.shape[1] + nearest(j, x.shape[1])) * x.shape[2] +
           nearest(k, x.shape[2])];
}

template <class Term>
double sum_of_square(index width, Term term) {
  double total = 0;
  for (index u = 0; u < width; ++u) {
    for (index v = 0; v < width; ++v) total += term(u, v);
  }
  return total;
}

void blur(exact_arrays& a) {
  fill(a[1], [&](index i, index j) {
    return sum_of_square(3, [&](index u, index v) { return at(a[0], i + u, j + v); }) / 9;
  });
}

/// The result is the interior if it is smaller than the operand.
void heat_3d(exact_arrays& a) {
  auto& u = a[0];
  const index margin = (u.shape[0] - a[1].shape[0]) / 2;
  fill_volume(a[1], [&](index i, index j, index k) {
    i += margin, j += margin, k += margin;
    double around = 0;
    for (const index d : {-1, 1}) around += at(u, i + d, j, k) + at(u, i, j + d, k) + at(u, i, j, k + d);
    return at(u, i, j, k) + diffusion * (around - 6 * at(u, i, j, k));
  });
}

void heat_2d(exact_arrays& a) {
  auto& u = a[0];
  fill(a[1], [&](index i, index j) {
    const double around = at(u, i - 1, j) + at(u, i + 1, j) + at(u, i, j - 1) + at(u, i, j + 1);
    return at(u, i, j) + diffusion * (around - 4 * at(u, i, j));
  });
}

template <void (*Step)(exact_arrays&)>
void repeated(exact_arrays& a) {
  exact_arrays state = a;
  for (int step = 0; step < time_steps; ++step) {
    Step(state);
    std::swap(state[0], state[1]);
  }
  a[1] = state[0];
}

void harris(exact_arrays& a) {
  const auto sobel = [&](bool across) {
    return matrix(a[0].shape[0] - 2, a[0].shape[1] - 2, [&](index i, index j) {
      return sum_of_square(3, [&](index u, index v) {
        const index weight = across ? (v - 1) * (u == 1 ? 2 : 1) : (u - 1) * (v == 1 ? 2 : 1);
        return static_cast<double>(weight) * at(a[0], i + u, j + v);
      });
    });
  };
  exact_array dx = sobel(true), dy = sobel(false);
  fill(a[1], [&](index i, index j) {
    const auto moment = [&](exact_array& p, exact_array& q) {
      return sum_of_square(3, [&](index u, index v) { return at(p, i + u, j + v) * at(q, i + u, j + v); });
    };
    const double xx = moment(dx, dx), yy = moment(dy, dy), xy = moment(dx, dy);
    return xx * yy - xy * xy - harris_k * (xx + yy) * (xx + yy);
  });
}

void unsharp(exact_arrays& a) {
  fill(a[1], [&](index i, index j) {
    const double blurred = sum_of_square(7, [&](index u, index v) {
      return at(a[0], i + u - 3, j + v - 3) * gaussian[std::abs(u - 3)] * gaussian[std::abs(v - 3)];
    });
    return at(a[0], i, j) + sharpening * (at(a[0], i, j) - blurred);
  });
}

void conjugate_gradient(exact_arrays& a) {
  auto &x = a[0], &r = a[1], &p = a[2], &new_x = a[4], &new_r = a[5], &new_p = a[6];
  const index rows = p.shape[0], columns = p.shape[1];
  const auto inside = [&](index i, index j) {
    return i >= 0 && i < rows && j >= 0 && j < columns ? at(p, i, j) : 0;
  };
  exact_array q = matrix(rows, columns, [&](index i, index j) {
    return 4 * at(p, i, j) - (inside(i - 1, j) + inside(i + 1, j) + inside(i, j - 1) + inside(i, j + 1));
  });
  const double norm = a[3][0];
  double curvature = 0, new_norm = 0;
  for (index i = 0; i < p.size(); ++i) curvature += p[i] * q[i];
  for (index i = 0; i < p.size(); ++i) {
    new_x[i] = x[i] + norm / curvature * p[i];
    new_r[i] = r[i] - norm / curvature * q[i];
    new_norm += new_r[i] * new_r[i];
  }
  for (index i = 0; i < p.size(); ++i) new_p[i] = new_r[i] + new_norm / norm * p[i];
  a[7][0] = new_norm;
}

void lattice_boltzmann(exact_arrays& a) {
  using namespace lattice;
  const index rows = a[0].shape[1], columns = a[0].shape[2];
#pragma omp parallel for
  for (index i = 0; i < rows; ++i) {
    for (index j = 0; j < columns; ++j) {
      double f[9], density = 0, ux = 0, uy = 0;
      for (int q = 0; q < 9; ++q) {
        f[q] = at(a[0], q, (i - step_y[q] + rows) % rows, (j - step_x[q] + columns) % columns);
        density += f[q], ux += step_x[q] * f[q], uy += step_y[q] * f[q];
      }
      ux /= density, uy /= density;
      for (int q = 0; q < 9; ++q) {
        const double along = step_x[q] * ux + step_y[q] * uy;
        const double balanced =
            weight[q] * density * (1 + 3 * along + 4.5 * along * along - 1.5 * (ux * ux + uy * uy));
        a[1][(q * rows + i) * columns + j] = f[q] + relaxation * (balanced - f[q]);
      }
    }
  }
}

void jacobi(exact_arrays& a) {
  auto& u = a[0];
  fill(a[1], [&](index i, index j) {
    return (at(u, i, j + 1) + at(u, i + 2, j + 1) + at(u, i + 1, j) + at(u, i + 1, j + 2)) / 4;
  });
}

void pyramid(exact_arrays& a) {
  exact_array coarse = matrix(a[0].shape[0] / 2, a[0].shape[1] / 2, [&](index i, index j) {
    constexpr double taps[] = {0.125, 0.375, 0.375, 0.125};
    return sum_of_square(
        4, [&](index u, index v) { return taps[u] * taps[v] * at(a[0], 2 * i + u - 1, 2 * j + v - 1); });
  });
  fill(a[1], [&](index i, index j) {
    // The fine pixel's centre, in coarse pixels.
    const double y = (static_cast<double>(i) - 0.5) / 2, x = (static_cast<double>(j) - 0.5) / 2;
    const auto top = static_cast<index>(std::floor(y)), left = static_cast<index>(std::floor(x));
    const auto tent = [](double centre, index k) { return 1 - std::abs(centre - static_cast<double>(k)); };
    return at(a[0], i, j) - sum_of_square(2, [&](index u, index v) {
             return tent(y, top + u) * tent(x, left + v) * at(coarse, top + u, left + v);
           });
  });
}

void convolution(exact_arrays& a) {
  auto& x = a[0];
  fill(a[2], [&](index i, index j) {
    return sum_of_square(5, [&](index u, index v) {
      return at(a[1], u, v) * at(x, mirrored(i + u - 2, x.shape[0]), mirrored(j + v - 2, x.shape[1]));
    });
  });
}

}  // namespace

std::vector<row> stencil_rows() {
  const std::vector<index> large{4096, 4096}, image{2048, 2048}, cube{256, 256, 256}, cells{9, 2048, 2048};
  // clang-format off
  return {
      {"blur", "stencils_listed", "separable 3 x 3 blur", {input(large, 0, 1), output({4094, 4094})}, blur},
      {"heat_3d", "stencils_listed", "7-point heat step", {input(cube), output({254, 254, 254})}, heat_3d},
      {"harris", "stencils_listed", "Harris corners", {input(image, 0, 1), output({2044, 2044})}, harris},
      {"unsharp", "stencils_listed", "unsharp mask with edges", {input(image, 0, 1), output(image)}, unsharp},
      // x, r, p and r . r, before and after.
      {"conjugate_gradient", "stencils_listed", "conjugate-gradient iteration",
       {input(image), input(image), input(image), input({}, 1.39e6, 1.4e6),
        output(image), output(image), output(image), output({})}, conjugate_gradient},
      {"lattice_boltzmann", "stencils_listed", "D2Q9 step", {input(cells, 0.05, 0.15), output(cells)},
       lattice_boltzmann},

      {"heat_edge", "stencils_own", "7-point heat step with edges", {input(cube), output(cube)}, heat_3d},
      {"jacobi", "stencils_own", "Jacobi step by slices, `double`",
       {input({3001, 2503}, -1, 1, element::float64), output({2999, 2501}, element::float64)}, jacobi},
      {"pyramid", "stencils_own", "pyramid step", {input({3000, 4000}, 0, 1), output({3000, 4000})}, pyramid},
      {"convolution", "stencils_own", "5 x 5 convolution, reflected", {input(image), input({5, 5}), output(image)},
       convolution},

      {"steps_2d", "time_blocking", "eight 5-point heat steps", {input(large), output(large)}, repeated<heat_2d>},
      {"steps_3d", "time_blocking", "eight 7-point heat steps", {input(cube), output(cube)}, repeated<heat_3d>},
  };
  // clang-format on
}

}  // namespace bench
