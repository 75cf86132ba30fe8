// The stencil rows as einloom's fused functions.
#pragma once

#include <array>
#include <cstddef>

#include <einloom/einloom.hpp>

#include "rows/constants.hpp"

namespace bench::formulas {

namespace el = einloom;

inline constexpr auto blur = el::fuse([](auto a) {
  auto across = el::named<"across">(el::compute({a.extent(0), a.extent(1) - 2}, [&](auto i, auto j) {
    return (a(i, j) + a(i, j + 1) + a(i, j + 2)) / 3;
  }));
  return el::named<"blurred">(el::compute({a.extent(0) - 2, a.extent(1) - 2}, [&](auto i, auto j) {
    return (across(i, j) + across(i + 1, j) + across(i + 2, j)) / 3;
  }));
});

constexpr auto heat_at(auto u, auto i, auto j) {
  return u(i, j) + diffusion * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4 * u(i, j));
}

constexpr auto heat_at(auto u, auto i, auto j, auto k) {
  auto around =
      u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1);
  return u(i, j, k) + diffusion * (around - 6 * u(i, j, k));
}

inline constexpr auto heat_interior = el::fuse([](auto u) {
  return el::compute({u.extent(0) - 2, u.extent(1) - 2, u.extent(2) - 2},
                     [&](auto i, auto j, auto k) { return heat_at(u, i + 1, j + 1, k + 1); });
});

inline constexpr auto heat_2d = el::fuse([](auto u) {
  auto outside = el::extend(u, el::edge);
  return el::compute({u.extent(0), u.extent(1)}, [&](auto i, auto j) { return heat_at(outside, i, j); });
});

inline constexpr auto heat_3d = el::fuse([](auto u) {
  auto outside = el::extend(u, el::edge);
  return el::compute({u.extent(0), u.extent(1), u.extent(2)},
                     [&](auto i, auto j, auto k) { return heat_at(outside, i, j, k); });
});

constexpr auto sum_3x3(auto a) {
  return el::compute({a.extent(0) - 2, a.extent(1) - 2}, [&](auto i, auto j) {
    auto row = [&](auto r) { return a(r, j) + a(r, j + 1) + a(r, j + 2); };
    return row(i) + row(i + 1) + row(i + 2);
  });
}

inline constexpr auto harris = el::fuse([](auto a) {
  auto dx = el::compute({a.extent(0) - 2, a.extent(1) - 2}, [&](auto i, auto j) {
    return (a(i, j + 2) - a(i, j)) + 2 * (a(i + 1, j + 2) - a(i + 1, j)) + (a(i + 2, j + 2) - a(i + 2, j));
  });
  auto dy = el::compute({a.extent(0) - 2, a.extent(1) - 2}, [&](auto i, auto j) {
    return (a(i + 2, j) - a(i, j)) + 2 * (a(i + 2, j + 1) - a(i, j + 1)) + (a(i + 2, j + 2) - a(i, j + 2));
  });
  auto xx = sum_3x3(dx * dx), yy = sum_3x3(dy * dy), xy = sum_3x3(dx * dy);
  return xx * yy - xy * xy - harris_k * (xx + yy) * (xx + yy);
});

constexpr auto seven_taps(auto at) {
  return gaussian[0] * at(0) + gaussian[1] * (at(-1) + at(1)) + gaussian[2] * (at(-2) + at(2)) +
         gaussian[3] * (at(-3) + at(3));
}

inline constexpr auto unsharp = el::fuse([](auto a) {
  auto image = el::extend(a, el::edge);
  auto down = el::extend(
      el::compute({a.extent(0), a.extent(1)},
                  [&](auto i, auto j) { return seven_taps([&](int d) { return image(i + d, j); }); }),
      el::edge);
  auto blurred = el::compute({a.extent(0), a.extent(1)}, [&](auto i, auto j) {
    return seven_taps([&](int d) { return down(i, j + d); });
  });
  return a + sharpening * (a - blurred);
});

inline constexpr auto conjugate_gradient = el::fuse([](auto x, auto r, auto p, auto norm) {
  auto z = el::extend(p, el::constant(0));
  auto q = el::compute({p.extent(0), p.extent(1)}, [&](auto i, auto j) {
    return 4 * z(i, j) - (z(i - 1, j) + z(i + 1, j) + z(i, j - 1) + z(i, j + 1));
  });
  auto step = norm / el::sum(p * q);
  auto new_r = r - step * q;
  auto new_norm = el::sum(new_r * new_r);
  return el::tuple(x + step * p, new_r, new_r + new_norm / norm * p, new_norm);
});

/// The nine planes after one step.
inline constexpr auto lattice_planes = el::fuse([](auto cells) {
  auto periodic = el::extend(cells, el::wrap);
  auto pull = [&](int q) {
    return el::compute({cells.extent(1), cells.extent(2)}, [&](auto i, auto j) {
      return periodic(q, i - lattice::step_y[q], j - lattice::step_x[q]);
    });
  };
  const std::array f{pull(0), pull(1), pull(2), pull(3), pull(4), pull(5), pull(6), pull(7), pull(8)};
  auto density = f[0] + f[1] + f[2] + f[3] + f[4] + f[5] + f[6] + f[7] + f[8];
  auto ux = (f[1] + f[5] + f[8] - f[3] - f[6] - f[7]) / density;
  auto uy = (f[2] + f[5] + f[6] - f[4] - f[7] - f[8]) / density;
  auto rest = 1 - 1.5 * (ux * ux + uy * uy);
  auto relax = [&](std::size_t q, auto shape) {
    return f[q] + lattice::relaxation * (lattice::weight[q] * density * shape - f[q]);
  };
  auto moving = [&](std::size_t q, auto along) { return relax(q, rest + along * (3 + 4.5 * along)); };
  return el::tuple(relax(0, rest), moving(1, ux), moving(2, uy), moving(3, -ux), moving(4, -uy),
                   moving(5, ux + uy), moving(6, uy - ux), moving(7, -(ux + uy)), moving(8, ux - uy));
});

inline constexpr auto lattice_boltzmann =
    el::fuse([](auto cells) { return el::stack(lattice_planes(cells), el::axis<0>); });

inline constexpr auto jacobi = el::fuse([](auto u) {
  const auto before = el::range(0, -2), middle = el::range(1, -1);
  const auto after = el::range(2, el::_);
  return 0.25 * (u.slice(before, middle) + u.slice(after, middle) + u.slice(middle, before) +
                 u.slice(middle, after));
});

constexpr auto halve(auto at, auto i) {
  return 0.125 * (at(2 * i - 1) + 3 * (at(2 * i) + at(2 * i + 1)) + at(2 * i + 2));
}

constexpr auto interpolate(auto at, auto i) { return 0.75 * at(i / 2) + 0.25 * at(i / 2 - 1 + 2 * (i % 2)); }

inline constexpr auto pyramid = el::fuse([](auto a) {
  auto rows = a.extent(0), columns = a.extent(1);
  auto fine = el::extend(a, el::edge);
  auto squat =
      el::extend(el::compute({rows / 2, columns},
                             [&](auto i, auto j) { return halve([&](auto k) { return fine(k, j); }, i); }),
                 el::edge);
  auto coarse =
      el::extend(el::compute({rows / 2, columns / 2},
                             [&](auto i, auto j) { return halve([&](auto k) { return squat(i, k); }, j); }),
                 el::edge);
  auto wide = el::extend(
      el::compute({rows / 2, columns},
                  [&](auto i, auto j) { return interpolate([&](auto k) { return coarse(i, k); }, j); }),
      el::edge);
  return a - el::compute({rows, columns},
                         [&](auto i, auto j) { return interpolate([&](auto k) { return wide(k, j); }, i); });
});

inline constexpr auto convolution = el::fuse([](auto a, auto weights) {
  auto image = el::extend(a, el::reflect);
  return el::compute({a.extent(0), a.extent(1)}, [&](auto i, auto j) {
    return el::sum_over(5, [&](auto u) {
      return el::sum_over(5, [&](auto v) { return weights(u, v) * image(i + u - 2, j + v - 2); });
    });
  });
});

}  // namespace bench::formulas
