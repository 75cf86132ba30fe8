// matmul, dot, outer, tensordot and pack, against plain loops and NumPy's values.
#include <array>
#include <complex>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers.hpp>

#include "support/products.hpp"

namespace {

using namespace support;
using el::_;
using el::axes;
using el::matmul;
using el::range;
using vector = el::tensor<float, 1>;
using matrix = el::tensor<float, 2>;
using cube = el::tensor<float, 3>;
template <std::size_t Rank>
using shape = std::array<index_t, Rank>;

/// The sign of a zero depends on the order of the terms.
array exact_product(const array& a, const array& b) { return product_of(a, b).within(1e-30); }

TEST_CASE("a product depends on neither strides, edges nor what the destination held") {
  for (const auto [m, k, n] :
       {shape<3>{1, 1, 1}, {1, 37, 50}, {50, 37, 1}, {7, 1, 19}, {33, 600, 67}, {0, 3, 2}}) {
    CAPTURE(m, k, n);
    const matrix a = whole_numbers(1, m, k), b = whole_numbers(2, k, n);
    const matrix tall = whole_numbers(3, k, m), wide = whole_numbers(4, k, 2 * n);
    matrix y = el::full<float>({m, n}, not_a_number);
    y = matmul(a, b);
    CHECK(contents(y) == exact_product(contents(a), contents(b)));
    const auto left = el::transpose(tall), right = wide.slice(_, range(_, _, -2));
    y = matmul(left, right);
    CHECK(contents(y) == exact_product(contents(left), contents(right)));
  }
}

TEST_CASE("empty sums, infinities and fused work keep their values") {
  CHECK(contents(matmul(el::zeros<float>(2, 0), el::zeros<float>(0, 2))) == grid(2, 2, {0, 0, 0, 0}));
  CHECK(contents(matmul(matrix{{0, 1}}, matrix{{infinity}, {1}})) == grid(1, 1, {not_a_number}));
  CHECK(contents(matmul(el::exp(el::zeros<float>(1, 3)), el::exp(el::zeros<float>(3, 1)))) ==
        grid(1, 1, {3}));
}

TEST_CASE("a product may be assigned to its own operand") {
  matrix x = {{1, 2}, {3, 4}};
  x = matmul(x, x);
  CHECK(contents(x) == grid(2, 2, {7, 10, 15, 22}));
  x = whole_numbers(1, 150, 150);
  const array before = contents(x);
  x = matmul(x, x);
  CHECK(contents(x) == exact_product(before, before));
  el::fixed<float, 2, 2> small = {{1, 2}, {3, 4}};
  small = matmul(small, small);
  CHECK(contents(small) == grid(2, 2, {7, 10, 15, 22}));
}

TEST_CASE("batches broadcast, and a vector loses its axis") {
  for (const auto [left, right] : {shape<2>{3, 3}, {1, 3}, {3, 1}}) {
    const cube a = whole_numbers(1, left, 4, 5), b = whole_numbers(2, right, 5, 6), y = matmul(a, b);
    REQUIRE(y.shape() == shape<3>{3, 4, 6});
    for (index_t k = 0; k < 3; ++k)
      CHECK(contents(y.slice(k)) == exact_product(contents(a.slice(k % left)), contents(b.slice(k % right))));
  }
  const vector v = {1, 10};
  const cube c = {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}};
  CHECK(contents(matmul(v, c)) == grid(2, 2, {31, 42, 75, 86}));
  CHECK(contents(matmul(c, v)) == grid(2, 2, {21, 43, 65, 87}));
  CHECK(contents(matmul(v, v)) == scalar(101));
  CHECK(matmul(el::zeros<float>(7, 1, 2, 3), el::zeros<float>(5, 3, 4)).shape() == shape<4>{7, 5, 2, 4});
}

TEST_CASE("extents that do not fit are an error") {
  matrix y = {{7}};
  CHECK_THROWS_AS(y = matmul(el::zeros<float>(2, 1), el::zeros<float>(3, 2)), el::shape_error);
  CHECK(contents(y) == grid(1, 1, {7}));
  CHECK_THROWS_WITH(matmul(el::zeros<float>(2, 1), el::zeros<float>(3, 2)).shape(),
                    "matmul: shapes (2, 1) and (3, 2) differ along the summed axis");
  CHECK_THROWS_AS(matmul(el::zeros<float>(2, 1, 1), el::zeros<float>(3, 1, 1)).shape(), el::shape_error);
  CHECK_THROWS_WITH(el::tensordot(el::zeros<float>(2, 3), el::zeros<float>(3, 2)).shape(),
                    "tensordot: shapes (2, 3) and (3, 2) differ along a summed axis");
}

TEST_CASE("a product has its operands' type") {
  // Small `fixed` operands need no kernel.
  const auto dot = []<class T>(const el::fixed<T, 3>& a, const el::fixed<T, 3>& b) {
    STATIC_CHECK(std::is_same_v<typename decltype(el::dot(a, b))::value_type, T>);
    return el::dot(a, b).item();
  };
  CHECK(dot.operator()<std::int8_t>({100, 100, 3}, {2, 1, 1}) == 303 - 256);
  CHECK(dot.operator()<bool>({true, true, false}, {true, true, true}));
  CHECK_FALSE(dot.operator()<bool>({true, false, false}, {false, true, true}));
  CHECK(static_cast<float>(dot.operator()<el::float16>({2048, 1, 1}, {1, 1, 1})) == 2050);
  using complex = std::complex<double>;
  CHECK(dot.operator()<complex>({complex(0, 1), 1, 0}, {complex(0, 1), 3, 0}) == complex(2));

  const el::tensor<std::int64_t, 2> large = {{(std::int64_t{1} << 60) + 1, 1}}, small = {{3}, {2}};
  CHECK(el::eval(matmul(large, small))(0, 0) == (std::int64_t{3} << 60) + 5);
  STATIC_CHECK(std::is_same_v<decltype(matmul(large, matrix()))::value_type, float>);
}

TEST_CASE("dot, outer and tensordot place their axes as NumPy does") {
  const el::fixed<float, 2, 2> m = {{1, 2}, {3, 4}};
  const el::fixed<float, 2, 2, 2> c = {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}};
  const el::fixed<float, 2> v = {1, 10};
  CHECK(contents(el::dot(m, c)) == array{{2, 2, 2}, {7, 10, 19, 22, 15, 22, 43, 50}});
  CHECK(contents(el::dot(2, v)) == line({2, 20}));
  CHECK(contents(el::outer(v, m)) == grid(2, 4, {1, 2, 3, 4, 10, 20, 30, 40}));
  CHECK(contents(el::tensordot(c, m)) == line({30, 70}));
  CHECK(contents(el::tensordot<1>(v, c)) == grid(2, 2, {51, 62, 73, 84}));
  CHECK(contents(el::tensordot(c, m, axes<-1, 0>, axes<0, 1>)) == line({41, 61}));
  CHECK(el::tensordot<0>(el::zeros<float>(2, 3), el::zeros<float>(4)).shape() == shape<3>{2, 3, 4});
}

template <class Weights, class Bias>
struct layer {
  Weights weights;
  Bias bias;
};

TEST_CASE("a packed operand has the values that it was made from") {
  const auto apply = el::fuse([](auto x, auto l) { return matmul(x, l.weights) + l.bias; });
  layer<el::packed<float, 2>, float> own{{}, 0};
  CHECK(own.weights.shape() == shape<2>{0, 0});
  for (const auto [k, n] : {shape<2>{5, 1}, {3, 16}, {40, 17}, {7, 100}, {0, 3}, {3, 0}}) {
    CAPTURE(k, n);
    matrix w = whole_numbers(1, k, n);
    const matrix x = whole_numbers(2, 9, k);
    const array given = contents(w);
    own.weights = el::pack(w);
    for (index_t at = 0; at < w.size(); ++at) w.data()[at] = not_a_number;
    CHECK(own.weights.extent(1) == n);
    CHECK(contents(own.weights) == given);
    CHECK(contents(apply(x, own)) == exact_product(contents(x), given));
  }
}

TEST_CASE("pack takes an expression, along any axis") {
  const auto w = whole_numbers<double>(1, 2, 11, 3);
  const el::packed<double, 3, 1> p = el::pack(el::cast<double>(w), el::axis<-2>);
  CHECK(contents<double>(p) == contents<double>(w));
  STATIC_CHECK(std::is_same_v<el::packed<float, 4>, el::packed<float, 4, 0>>);
}

}  // namespace
