// Compiled einsum: its values, errors and costs. The breadth of strings is in graph/einsum_test.cpp.
#include <cstdint>
#include <string>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers.hpp>

#include "support/products.hpp"

namespace {

using namespace support;
using el::einsum;
using matrix = el::tensor<float, 2>;

/// The figure that ends the first line of `explain`, which must be in millions.
template <class X>
double megaflops_of(const X& x) {
  const std::string text = el::explain(x), line = text.substr(0, text.find('\n'));
  REQUIRE(line.ends_with(" Mflop"));
  return std::stod(line.substr(line.rfind(", ") + 2));
}

TEST_CASE("einsum takes diagonals, sorts an implicit result, and broadcasts") {
  const matrix m = {{1, 2}, {3, 4}}, row = {{10, 1}}, column = {{10}, {1}};
  CHECK(contents(einsum<"ii->i">(m)) == line({1, 4}));
  CHECK(contents(einsum<"ba">(m)) == grid(2, 2, {1, 3, 2, 4}));
  CHECK(contents(einsum<"ij,ij->i">(m, row)) == line({12, 34}));
  CHECK(contents(einsum<"ij,ij->i">(m, column)) == line({30, 7}));
  CHECK(contents(einsum<", i i">(0.5, m)) == scalar(2.5));
  CHECK(einsum<"...a, Z...">(el::zeros<float>(5, 1, 2), el::zeros<float>(3, 4)).shape() ==
        std::array<index_t, 4>{5, 4, 3, 2});
  STATIC_CHECK(std::is_same_v<decltype(einsum<"i->">(el::zeros<std::int8_t>(1)))::value_type, std::int8_t>);
}

TEST_CASE("extents that disagree are named by their letter") {
  const auto a = el::zeros<float>(2, 3), b = el::zeros<float>(4, 5);
  matrix y = {{7}};
  CHECK_THROWS_AS((y = einsum<"ij,jk,kl">(a, b, b)), el::shape_error);
  CHECK(contents(y) == grid(1, 1, {7}));
  CHECK_THROWS_WITH((einsum<"ij,jk,kl">(a, b, b).shape()),
                    "einsum, letter 'j': extents 3 and 4 do not match, in shapes (2, 3) and (4, 5)");
  CHECK_THROWS_WITH(einsum<"ii->i">(el::zeros<float>(1, 3)).shape(),
                    "einsum, letter 'i': extents 1 and 3 differ on a diagonal of shape (1, 3)");
  CHECK_THROWS_WITH((einsum<"...a, Z...">(el::zeros<float>(5, 3, 2), b).shape()),
                    "einsum, ellipsis: extents 3 and 5 do not match, in shapes (5, 3, 2) and (4, 5)");
}

TEST_CASE("a chain runs in the cheapest order for its run-time extents") {
  const auto a = el::empty<float>(1000, 1000), row = el::empty<float>(1, 1000),
             column = el::empty<float>(1000, 1);
  // A product with a vector is 2 million, and one of two matrices is 2000 million.
  CHECK(megaflops_of(einsum<"ij,jk,kl">(a, a, column)) == 4);
  CHECK(megaflops_of(einsum<"ij,jk,kl">(row, a, a)) == 4);
  CHECK(megaflops_of(einsum<"ij,jk,kl,lm">(row, a, a, a)) == 6);
  CHECK(megaflops_of(einsum<"ij,jk,kl,lm">(a, column, row, a)) == 6);
  CHECK(megaflops_of(einsum<"ij,jk,kl,lm,mn">(a, a, column, row, a)) == 8);

  using extents = std::array<index_t, 4>;
  for (const auto [i, j, k, l] : {extents{1, 70, 33, 19},
                                  {19, 33, 70, 1},
                                  {40, 3, 50, 37},
                                  {37, 50, 3, 40},
                                  {5, 0, 3, 4},
                                  {5, 3, 0, 4},
                                  {0, 3, 2, 4}}) {
    const matrix x = whole_numbers(1, i, j), y = whole_numbers(2, j, k), z = whole_numbers(3, k, l);
    CAPTURE(i, j, k, l);
    CHECK(contents(einsum<"ij,jk,kl">(x, y, z)) ==
          product_of(product_of(contents(x), contents(y)), contents(z)).within(1e-30));
    CHECK(contents(einsum<"ij,jk,kl">(x, y, z) * 2) ==
          product_of(product_of(contents(x), contents(y)), contents(matrix(z * 2))).within(1e-30));
  }
}

TEST_CASE("a step that is not chosen leaves no trace") {
  // From the other end, each of these would overflow, and then give NaN.
  const matrix huge = el::full<float>({3, 3}, 1e30F), row = el::zeros<float>(1, 3),
               column = el::zeros<float>(3, 1);
  CHECK(contents(einsum<"ij,jk,kl">(row, huge, huge)) == grid(1, 3, {0, 0, 0}));
  CHECK(contents(einsum<"ij,jk,kl">(huge, huge, column)) == grid(3, 1, {0, 0, 0}));
  const matrix ones = el::ones<float>(3, 3), endless = {{infinity, 1, 1}};
  CHECK(contents(einsum<"ij,jk,kl">(endless, ones, ones)) == grid(1, 3, {infinity, infinity, infinity}));
}

TEST_CASE("einsum of fixed operands works in a fused function") {
  const auto form = el::fuse([](auto x, auto a) { return einsum<"i,ij,j">(x, a + 1, x) * 2; });
  const el::fixed<double, 2> x = {1, 10};
  const el::fixed<double, 2, 2> a = {{0, 1}, {2, 3}};
  CHECK(contents<double>(form(x, a)) == scalar(902));
}

}  // namespace
