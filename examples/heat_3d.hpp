// Spreads heat through an insulated box, four time steps in each pass over memory.
#pragma once

#include <algorithm>
#include <cmath>
#include <iostream>
#include <utility>

#include <einloom/einloom.hpp>

namespace heat {

namespace el = einloom;
using el::index_t;

inline constexpr int steps_per_pass = 4, passes = 5;
/// The diffusivity times the time step, over the spacing squared. It is stable up to 1/6.
inline constexpr float rate = 0.125F;

/// One step. Repeating the edge makes the flux through each wall zero.
inline constexpr auto step = el::fuse([](auto temperature) {
  auto u = el::extend(temperature, el::edge);
  return el::compute(temperature.shape(), [&](auto i, auto j, auto k) {
    auto around =
        u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1);
    return u(i, j, k) + rate * (around - 6 * u(i, j, k));
  });
});

/// The loop unrolls into one pipeline, so each part of the box takes all its steps while it is in cache.
inline constexpr auto pass = el::fuse([](auto u) {
  for (int n = 0; n < steps_per_pass; ++n) u = step(u);
  return u;
});
static_assert(el::temporary_count<decltype(pass(el::tensor<float, 3>()))> == 0);

/// One step in float64, with plain loops.
inline el::tensor<double, 3> step_with_loops(const el::tensor<double, 3>& u) {
  const auto at = [&](index_t i, index_t j, index_t k) {
    const auto inside = [&](index_t position, int axis) {
      return std::clamp<index_t>(position, 0, u.extent(axis) - 1);
    };
    return u(inside(i, 0), inside(j, 1), inside(k, 2));
  };
  auto next = u;
  for (index_t i = 0; i < u.extent(0); ++i) {
    for (index_t j = 0; j < u.extent(1); ++j) {
      for (index_t k = 0; k < u.extent(2); ++k) {
        for (const int d : {-1, 1})
          next(i, j, k) += rate * (at(i + d, j, k) + at(i, j + d, k) + at(i, j, k + d) - 3 * u(i, j, k));
      }
    }
  }
  return next;
}

/// A hot block in each of two opposite corners.
inline el::tensor<float, 3> two_hot_corners() {
  el::tensor<float, 3> u = el::zeros<float>(30, 40, 50);
  u.slice(el::range(0, 6), el::range(0, 9), el::range(0, 12)) = 1;
  u.slice(el::range(-12, el::_), el::range(-9, el::_), el::range(-6, el::_)) = 1;
  return u;
}

/// Takes `u` through all the steps, and returns whether it ends as `exact` does.
template <class Field>
bool spread(Field u, el::tensor<double, 3> exact) {
  const float heat = el::sum(u).item();

  Field next;
  for (int n = 0; n < passes; ++n) {
    next = pass(u);
    std::swap(u, next);
  }

  for (int n = 0; n < passes * steps_per_pass; ++n) exact = step_with_loops(exact);
  const double error = el::max(el::abs(u - exact)).item(), leak = std::abs(el::sum(u).item() / heat - 1);
  std::cout << "after " << passes * steps_per_pass << " steps, the error against float64 is " << error
            << " and the total heat has changed by " << leak << " of itself\n";
  return error < 1e-5 && leak < 1e-5;
}

}  // namespace heat
