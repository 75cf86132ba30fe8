// First and second derivatives of the public operations, against differences in float64. The graph
// interpreter runs them, so no kernel is compiled.
#include <cmath>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <einloom/graph/interpret.hpp>
#include <einloom/graph/verify.hpp>
#include <einloom/nn.hpp>

namespace einloom::detail {
namespace {

using numbers = checked_vector<double>;
using shapes = checked_vector<checked_vector<index_t>>;

/// Appends a function of the nodes `arguments`.
using function = std::function<id(builder&, const list<id>& arguments)>;

enum class order { value, gradient, forward_over_backward, backward_over_backward };

/// For the sum of the sines of `f`. The inputs are its arguments, and then a direction for each.
graph graph_of(const function& f, const shapes& given, bool fixed, order wanted) {
  builder b;
  const auto unknown = checked_vector<index_t>::filled(max_rank, -1);
  const auto count = static_cast<id>(given.count());
  for (id k = 0; k < 2 * count; ++k) {
    const auto& shape = given[k % count];
    b.input(dtype::f64, static_cast<int>(shape.count()), fixed ? shape.data() : unknown.data());
  }
  list<id> directions, seed;
  for (id k = 0; k < count; ++k) directions.push(relabelled(b, count + k, b.shape_of(k)));
  seed.push(b.constant(dtype::f64, {.real = 1}));
  traced_function outer = begin_function(b);
  for (id k = 0; k < count; ++k) outer.arguments.push(b.alias_of(k));
  traced_function inner = begin_function(b);
  for (const id n : outer.arguments) inner.arguments.push(b.alias_of(n));
  b.open_derivatives = smaller(static_cast<int>(wanted), 2);
  const id y = b.map(op::sin, f(b, inner.arguments));
  inner.results.push(b.rank_of(y) == 0 ? y : b.reduce(reducer::sum, y, all_axes(b.rank_of(y)), false));
  b.results = inner.results;
  if (wanted != order::value) b.results = outer.results = pull_back(b, inner, seed);
  if (wanted == order::forward_over_backward) b.results = push_forward(b, outer, directions);
  if (wanted == order::backward_over_backward) b.results = pull_back(b, outer, directions);
  REQUIRE(b.faults.empty());
  return b.finish();
}

/// All the results, with the arguments moved by `step` times their directions.
numbers results_of(const graph& g, dense_arguments given, double step = 0) {
  REQUIRE(!verify(g));
  const index_t count = given.inputs.count() / 2;
  for (index_t k = 0; k < count; ++k) {
    for (index_t i = 0; i < given.inputs[k].items.count(); ++i)
      given.inputs[k].items[i].real += step * given.inputs[count + k].items[i].real;
  }
  numbers found;
  for (const dense_values& result : interpret(g, given)) {
    for (const any_scalar& x : result.items) found.push_back(x.real);
  }
  return found;
}

numbers differences_of(const graph& g, const dense_arguments& given) {
  constexpr double step = 1e-6;
  numbers ahead = results_of(g, given, step);
  const numbers behind = results_of(g, given, -step);
  for (index_t k = 0; k < ahead.count(); ++k) ahead[k] = (ahead[k] - behind[k]) / (2 * step);
  return ahead;
}

bool agree(const numbers& found, const numbers& wanted) {
  bool all = found.size() == wanted.size();
  for (index_t k = 0; all && k < found.count(); ++k)
    all = std::abs(found[k] - wanted[k]) <= 2e-5 * (1 + std::abs(wanted[k]));
  return all;
}

void check_function(const function& f, const shapes& given, bool fixed) {
  CAPTURE(given, fixed);
  dense_arguments values;
  numbers direction;
  double next = 0;
  for (index_t k = 0; k < 2 * given.count(); ++k) {
    const auto& shape = given[k % given.count()];
    box whole{};
    for (int a = 0; a < shape.count(); ++a) whole[a] = {0, shape[a] - 1};
    for (any_scalar& x :
         values.inputs.emplace_back(dtype::f64, static_cast<int>(shape.count()), whole).items) {
      next += 1;
      x.real = std::sin(1.7 * next * next + next);
      if (k >= given.count()) direction.push_back(x.real);
    }
  }
  const graph first = graph_of(f, given, fixed, order::gradient);
  const numbers gradient = results_of(first, values), curvature = differences_of(first, values);
  REQUIRE(gradient.size() == direction.size());
  double slope = 0;
  for (index_t k = 0; k < gradient.count(); ++k) slope += gradient[k] * direction[k];
  CHECK(agree({slope}, differences_of(graph_of(f, given, fixed, order::value), values)));
  CHECK(agree(results_of(graph_of(f, given, fixed, order::forward_over_backward), values), curvature));
  CHECK(agree(results_of(graph_of(f, given, fixed, order::backward_over_backward), values), curvature));
}

/// Checks `f`, whose arguments have `Ranks`, on each of `cases`, with run-time extents and with constant
/// ones.
template <std::size_t... Ranks, class F>
void check_derivatives(F f, const std::vector<shapes>& cases) {
  const function traced_f = [&](builder& b, const list<id>& arguments) {
    return [&]<id... K>(std::integer_sequence<id, K...>) {
      return f(traced<double, Ranks>(&b, arguments[K])...).node;
    }
    (std::make_integer_sequence<id, sizeof...(Ranks)>{});
  };
  for (const shapes& given : cases) {
    for (const bool fixed : {false, true}) check_function(traced_f, given, fixed);
  }
}

TEST_CASE("an einsum has derivatives whichever order its extents favour") {
  check_derivatives<2, 2, 2, 2>(
      [](auto a, auto b, auto c, auto d) { return einsum<"ij,jk,kl,lm->im">(a, b, c, d); },
      {{{2, 4}, {4, 3}, {3, 4}, {4, 2}}, {{4, 1}, {1, 4}, {4, 1}, {1, 3}}, {{2, 1}, {3, 0}, {0, 2}, {2, 2}}});
}

constexpr auto ratio = custom_vjp([](auto a, auto b) { return a / b; },
                                  [](auto, auto b, auto y, auto t) { return grouped(t / b, -t * y / b); });
constexpr auto logarithm =
    custom_jvp([](auto a) { return log(a); }, [](auto a, auto, auto t) { return t / a; });

TEST_CASE("terms outside the bounds of a sum take no part, even if they are infinite") {
  check_derivatives<1, 0>(
      [](auto x, auto strength) {
        return compute(x.extent(0), [&](auto i) {
          return sum_over(i, [&](auto j) {
            const auto gap = abs(x(i) - x(j));
            const auto triples = sum_over(j, [&](auto k) { return log(abs(x(i) - x(k))) * x(j); });
            return (strength / gap + ratio(x(i), gap)) / 100 + logarithm(gap) * triples;
          });
        });
      },
      {{{4}, {}}, {{2}, {}}, {{1}, {}}, {{0}, {}}});
}

constexpr auto rows_of = fuse<recomputed>([](auto w, auto h, auto rows) {
  const auto step = [&](auto c, auto row) {
    return grouped(nn::sigmoid(matmul(w, c) + row) * nn::softmax(c) + max(c * row + c), _);
  };
  return std::get<0>(scan(step, h, rows));
});

TEST_CASE("activations have second derivatives in the steps of nested scans") {
  check_derivatives<2, 3>(
      [](auto w, auto xs) {
        const auto step = [&](auto h, auto x) {
          const auto force = grad([&](auto v) { return sum(nn::silu(v * h)); })(h);
          return grouped(rows_of(w, h - force / 10, x), _);
        };
        return std::get<0>(scan(step, w.slice(0), xs));
      },
      {{{3, 3}, {2, 2, 3}}, {{2, 2}, {2, 2, 1}}, {{2, 2}, {2, 0, 2}}});
}

TEST_CASE("transposed convolution, uneven pooling and the norms of channels have derivatives") {
  check_derivatives<4, 4, 1>(
      [](auto x, auto w, auto scale) {
        const auto y = nn::conv_transpose2d(x, w, {.stride = {2, 3}, .padding = {1, 0}, .groups = 2});
        const auto z = nn::group_norm(y, 1, scale) + nn::batch_norm(y, _, _, scale);
        return nn::adaptive_max_pool2d(z, {3, 2}) * nn::adaptive_avg_pool2d(z, {3, 2});
      },
      {{{1, 2, 3, 2}, {2, 1, 3, 2}, {2}}});
}

}  // namespace
}  // namespace einloom::detail
