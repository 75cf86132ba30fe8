// Runs a D2Q9 lattice-Boltzmann fluid in a periodic box, and checks it on a drifting Taylor-Green vortex.
#include <array>
#include <cmath>
#include <iostream>
#include <numbers>
#include <utility>

#include <einloom/einloom.hpp>

namespace el = einloom;
using el::index_t;
/// (direction, row, column): how much fluid in each cell moves in each direction.
using lattice = el::tensor<double, 3>;

namespace {

constexpr int step_x[] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
constexpr int step_y[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
constexpr double weight[] = {4 / 9.0,  1 / 9.0,  1 / 9.0,  1 / 9.0, 1 / 9.0,
                             1 / 36.0, 1 / 36.0, 1 / 36.0, 1 / 36.0};

/// These two take plain numbers, or the handles of a fused function. `f(q)` is the fluid in direction q.
constexpr auto density_and_velocity(auto f) {
  auto density = f(0) + f(1) + f(2) + f(3) + f(4) + f(5) + f(6) + f(7) + f(8);
  return std::array{density, (f(1) + f(5) + f(8) - f(3) - f(6) - f(7)) / density,
                    (f(2) + f(5) + f(6) - f(4) - f(7) - f(8)) / density};
}

constexpr auto equilibrium(int q, auto density, auto ux, auto uy) {
  auto along = step_x[q] * ux + step_y[q] * uy;
  return weight[q] * density * (1 - 1.5 * (ux * ux + uy * uy) + along * (3 + 4.5 * along));
}

/// Each cell pulls fluid from its neighbours, and relaxes it towards equilibrium (the BGK collision).
constexpr auto step = el::fuse([](auto cells, auto relaxation) {
  auto periodic = el::extend(cells, el::wrap);
  const auto pulled = [&](int q) {
    return el::compute({cells.extent(1), cells.extent(2)},
                       [&](auto i, auto j) { return periodic(q, i - step_y[q], j - step_x[q]); });
  };
  const auto flow = density_and_velocity(pulled);
  const auto f = [&](int q) {
    return pulled(q) + relaxation * (equilibrium(q, flow[0], flow[1], flow[2]) - pulled(q));
  };
  return el::stack(el::tuple(f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8)), el::axis<0>);
});
static_assert(el::temporary_count<decltype(step(lattice(), 1.0))> == 0);

constexpr index_t size = 48;
constexpr double wave_number = 2 * std::numbers::pi / size, swirl = 0.02, drift_x = 0.01, drift_y = -0.005;

lattice vortex() {
  auto cells = el::empty<double>(9, size, size);
  for (index_t i = 0; i < size; ++i) {
    for (index_t j = 0; j < size; ++j) {
      const double x = wave_number * static_cast<double>(j), y = wave_number * static_cast<double>(i);
      const double density = 1 - 0.75 * swirl * swirl * (std::cos(2 * x) + std::cos(2 * y));
      const double ux = drift_x - swirl * std::cos(x) * std::sin(y),
                   uy = drift_y + swirl * std::sin(x) * std::cos(y);
      for (int q = 0; q < 9; ++q) cells(q, i, j) = equilibrium(q, density, ux, uy);
    }
  }
  return cells;
}

/// Sums over the box, with plain loops. The energy is that of the swirl alone.
struct totals {
  double mass = 0, momentum_x = 0, momentum_y = 0, energy = 0;

  explicit totals(const lattice& cells) {
    for (index_t i = 0; i < size; ++i) {
      for (index_t j = 0; j < size; ++j) {
        const auto [density, ux, uy] = density_and_velocity([&](int q) { return cells(q, i, j); });
        mass += density;
        momentum_x += density * ux;
        momentum_y += density * uy;
        energy += density * (std::pow(ux - drift_x, 2) + std::pow(uy - drift_y, 2)) / 2;
      }
    }
  }
};

bool agrees(const char* name, double found, double expected, double tolerance) {
  const double error = std::abs(found / expected - 1);
  std::cout << name << ": " << found << ", expected " << expected << " (relative error " << error << ")\n";
  return error < tolerance;
}

}  // namespace

int main() {
  constexpr int steps = 200;
  constexpr double viscosity = 0.1, relaxation = 1 / (3 * viscosity + 0.5);

  lattice cells = vortex(), next;
  const totals before(cells);
  for (int n = 0; n < steps; ++n) {
    next = step(cells, relaxation);
    std::swap(cells, next);
  }
  const totals after(cells);

  const double decay_rate = std::log(before.energy / after.energy) / steps;
  bool right = agrees("mass", after.mass, before.mass, 1e-10);
  right &= agrees("momentum in x", after.momentum_x, before.momentum_x, 1e-10);
  right &= agrees("momentum in y", after.momentum_y, before.momentum_y, 1e-10);
  right &= agrees("decay rate of the energy", decay_rate, 4 * viscosity * wave_number * wave_number, 0.01);
  return right ? 0 : 1;
}
