// Applies the Laplacian's stiffness matrix on a mesh of cubic spectral elements, without ever forming it.
// Each element is a few products of a 4 x 4 matrix with a 4 x 4 x 4 block, whose extents the compiler knows.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>

#include <einloom/einloom.hpp>

namespace el = einloom;
using el::_;
using el::index_t;
using field = el::tensor<double, 1>;

namespace {

/// Along each side of an element, the nodes are also the points of the Gauss-Lobatto rule on [0, 1].
constexpr index_t n = 4;
constexpr double points[n] = {0, 0.27639320225002103, 0.72360679774997897, 1};
constexpr double point_weights[n] = {1.0 / 12, 5.0 / 12, 5.0 / 12, 1.0 / 12};

/// Gathers each element's values, takes their gradient, weighs it, applies the gradient's transpose, and
/// assembles.
constexpr auto any_stiffness = el::fuse([](auto u, auto nodes, auto stretch, auto slopes, auto weights) {
  const auto local = el::take(u, nodes);
  const auto scale = [&](int side) {
    return stretch.slice(_, side, el::newaxis, el::newaxis, el::newaxis) * weights;
  };
  const auto x = scale(0) * el::einsum<"ia,eajk->eijk">(slopes, local);
  const auto y = scale(1) * el::einsum<"ja,eiak->eijk">(slopes, local);
  const auto z = scale(2) * el::einsum<"ka,eija->eijk">(slopes, local);
  const auto forces = el::einsum<"ai,eajk->eijk">(slopes, x) + el::einsum<"aj,eiak->eijk">(slopes, y) +
                      el::einsum<"ak,eija->eijk">(slopes, z);
  return el::scatter_add(el::zeros_like(u), nodes, forces);
});
constexpr auto stiffness =
    el::with_extents(any_stiffness, _, el::extents<el::dynamic, n, n, n>, el::extents<el::dynamic, 3>);

/// Element (i, a) is the slope, at point i, of the cubic that is 1 at point a and 0 at the others.
el::fixed<double, n, n> basis_slopes() {
  el::fixed<double, n, n> slopes;
  for (index_t i = 0; i < n; ++i) {
    for (index_t a = 0; a < n; ++a) {
      if (a == i) continue;
      slopes(i, a) = 1 / (points[a] - points[i]);
      for (index_t b = 0; b < n; ++b)
        slopes(i, a) *= b == a || b == i ? 1 : (points[i] - points[b]) / (points[a] - points[b]);
      slopes(i, i) -= slopes(i, a);
    }
  }
  return slopes;
}

/// The unit cube, cut into boxes that shrink towards the origin.
struct mesh {
  el::tensor<std::int32_t, 4> nodes;  ///< of each element
  el::tensor<double, 2> sides;        ///< of each element
  el::tensor<double, 2> places;       ///< of each node

  explicit mesh(index_t cuts) {
    const index_t line = cuts * (n - 1) + 1, count = cuts * cuts * cuts;
    const auto cut = [&](index_t k) {
      return std::pow(static_cast<double>(k) / static_cast<double>(cuts), 1.5);
    };
    nodes = el::empty<std::int32_t>(count, n, n, n);
    sides = el::empty<double>(count, 3);
    places = el::empty<double>(line * line * line, 3);
    for (index_t e = 0; e < count; ++e) {
      const index_t box[] = {e / cuts / cuts, e / cuts % cuts, e % cuts};
      for (index_t d = 0; d < 3; ++d) sides(e, d) = cut(box[d] + 1) - cut(box[d]);
      for (index_t k = 0; k < n * n * n; ++k) {
        const index_t at[] = {k / n / n, k / n % n, k % n};
        index_t node = 0;
        for (index_t d = 0; d < 3; ++d) node = node * line + box[d] * (n - 1) + at[d];
        for (index_t d = 0; d < 3; ++d) places(node, d) = cut(box[d]) + sides(e, d) * points[at[d]];
        nodes(e, at[0], at[1], at[2]) = static_cast<std::int32_t>(node);
      }
    }
  }
};

}  // namespace

int main() {
  const mesh cube(12);
  el::fixed<double, n, n, n> weights;
  for (index_t k = 0; k < weights.size(); ++k)
    weights.data()[k] = point_weights[k / n / n] * point_weights[k / n % n] * point_weights[k % n];
  const el::tensor<double, 2> volumes = el::prod(cube.sides, el::axis<1>, el::keepdims);
  const el::tensor<double, 2> stretch = volumes / (cube.sides * cube.sides);
  const auto x = cube.places.slice(_, 0), y = cube.places.slice(_, 1), z = cube.places.slice(_, 2);
  const field u = x * y * y + z * z;

  const field forces = stiffness(u, cube.nodes, stretch, basis_slopes(), weights);

  // The elements hold this u exactly. So its energy is the integral of its squared gradient, and inside the
  // cube the force on a node is minus the Laplacian there, times the node's share of the volume.
  const field shares =
      el::scatter_add(el::zeros_like(u), cube.nodes, el::reshape(volumes, -1, 1, 1, 1) * weights);
  double energy = 0, worst = 0;
  for (index_t k = 0; k < u.size(); ++k) {
    energy += u(k) * forces(k);
    const bool inside = std::min({x(k), y(k), z(k)}) > 0 && std::max({x(k), y(k), z(k)}) < 1 - 1e-9;
    if (inside) worst = std::max(worst, std::abs(forces(k) / shares(k) + 2 * x(k) + 2));
  }
  const double exact = 1.0 / 5 + 4.0 / 9 + 4.0 / 3;
  std::cout << cube.nodes.extent(0) << " elements, " << u.size() << " nodes\nthe energy is " << energy
            << ", with an error of " << energy - exact << "\nthe largest error in the Laplacian is " << worst
            << '\n';
  return std::abs(energy - exact) < 1e-10 && worst < 1e-8 ? 0 : 1;
}
