// Random products of dequantised operands, with views, padding and scales in any order. Scales are powers of
// two and sums are short, so nothing rounds.
#pragma once

#include <vector>

#include <einloom/graph/contraction.hpp>
#include <einloom/graph/interpret.hpp>
#include <einloom/graph/narrow_factors.hpp>

#include "support/random.hpp"

namespace einloom::detail::testing {

class random_quantised : public builder {
 public:
  dense_arguments given;

  random_quantised(random_source& random, technique_set techniques) : random_(random) {
    allowed = techniques;
    const index_t m = extent(), k = extent(), n = extent(), batch = extent();
    const id a = factor(random_.one_in(4)   ? shape{k}
                        : random_.one_in(2) ? shape{m, k}
                                            : shape{batch, m, k},
                        3);
    const id b = factor(random_.one_in(2) ? shape{k, n} : shape{random_.one_in(2) ? batch : 1, k, n}, 3);
    const id product = matmul_node(*this, a, b);
    results.push(random_.one_in(2) ? product : map(op::maximum, product, constant(dtype::f32, {})));
    if (random_.one_in(6)) results.push(a);
  }

 private:
  using shape = std::vector<index_t>;

  index_t extent() { return random_.between<index_t>(1, 5); }

  id operand(dtype type, const shape& extents) {
    constexpr index_t unknown[] = {-1, -1, -1};
    box region{};
    int rank = 0;
    for (const index_t each : extents) region[rank++] = {0, each - 1};
    for (any_scalar& x : given.inputs.emplace_back(type, rank, region).items) {
      x = is_byte(type) ? any_scalar{.whole = random_.between(least_of(type), greatest_of(type))}
                        : any_scalar{.real = random_.pick({0.5, 1.0, -2.0})};
    }
    const id n = input(type, rank, unknown);
    if (random_.one_in(2)) nodes[n].within = set_up;
    return n;
  }

  /// A constant, one value, or one for each position along an axis of `x`.
  id parameter(dtype type, id x, const shape& extents) {
    if (random_.one_in(4))
      return constant(type, is_byte(type) ? any_scalar{.whole = 9} : any_scalar{.real = 4});
    if (random_.one_in(3)) return operand(type, {});
    const std::size_t along = random_.below(extents.size());
    const int k = static_cast<int>(along);
    return reindex(operand(type, {extents[along]}), shape_along(shape_of(x), only(k)), {1, {axis(k)}});
  }

  id factor(shape extents, int depth) {
    const std::size_t along = random_.below(extents.size());
    const int k = static_cast<int>(along), rank = static_cast<int>(extents.size());
    switch (depth == 0 ? 4 : random_.below(5)) {
      case 0: {
        const id x = factor(extents, depth - 1);
        return map(random_.pick({op::multiply, op::divide}), x, parameter(dtype::f32, x, extents));
      }
      case 1: return reverse_axes(*this, factor(extents, depth - 1), only(k));
      case 2: {
        dims order;
        for (int d = 0; d < rank; ++d) order.push(d == k ? 0 : d == 0 ? k : d);
        std::swap(extents[0], extents[along]);
        return permute(*this, factor(extents, depth - 1), order);
      }
      case 3: {
        if (extents[along] == 1) break;
        --extents[along];
        const id x = factor(extents, depth - 1);
        dims padded = shape_of(x), origin{rank};
        padded[k] = add(padded[k], one);
        origin[k] = random_.pick({zero, one});
        return place(*this, x, padded, origin, constant(dtype::f32, {.real = random_.one_in(5) ? 1.0 : 0.0}));
      }
      default: break;
    }
    if (random_.one_in(4)) return operand(dtype::f32, extents);
    const dtype type = random_.pick({dtype::i8, dtype::u8});
    const id values = operand(type, extents);
    const id zero_point = random_.one_in(3) ? none : cast(parameter(type, values, extents), dtype::i32);
    const id steps = widened_factor(*this, {values, zero_point}, dtype::f32);
    return map(op::multiply, steps, parameter(dtype::f32, values, extents));
  }

  random_source& random_;
};

}  // namespace einloom::detail::testing
