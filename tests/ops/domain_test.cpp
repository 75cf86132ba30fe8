// Sums between bounds that depend on outer indices, against loops.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/arrays.hpp"

struct in_registers {};
template <>
struct einloom::schedule_traits<in_registers, einloom::cpu> {
  static constexpr schedule value = schedule().vectorize("c", 1).unroll("c", 1, 2).unroll("c", 0, 3);
};

namespace {

using namespace support;
using Catch::Matchers::ContainsSubstring;
using vector = el::tensor<float, 1>;
using matrix = el::tensor<float, 2>;

constexpr index_t sizes[] = {0, 1, 2, 5, 17, 64, 301};

template <class Term>
double sum_of(index_t begin, index_t end, Term term) {
  double total = 0;
  for (index_t k = begin; k < end; ++k) total += term(k);
  return total;
}

/// NaN above the diagonal.
matrix lower_triangle(index_t n) {
  matrix a = sample(1, n, n);
  for (index_t k = 0; k < n * n; ++k) a.data()[k] = k % n > k / n ? not_a_number : a.data()[k];
  return a;
}

constexpr auto triangular = el::fuse([](auto a, auto b) {
  return el::named<"c">(el::compute({a.extent(0), b.extent(1)}, [&](auto i, auto j) {
    return el::sum_over(i + 1, [&](auto k) { return a(i, k) * b(k, j); });
  }));
});

TEST_CASE("a triangular product leaves the other triangle alone") {
  for (const index_t n : sizes) {
    for (const index_t columns : {1, 3, 70}) {
      CAPTURE(n, columns);
      const matrix a = lower_triangle(n), b = sample(2, n, columns), turned = el::transpose(a);
      const array wanted = grid_of(n, columns, [&](auto i, auto j) {
                             return sum_of(0, i + 1, [&](auto k) { return a(i, k) * b(k, j); });
                           }).within(1e-9);
      CHECK(contents(triangular(a, b)) == wanted);
      CHECK(contents(triangular.with<in_registers>()(a, b)) == wanted);
      CHECK(contents(triangular(el::transpose(turned), b)) == wanted);
    }
  }
  CHECK_THAT(el::explain(triangular(lower_triangle(5), sample(2, 5, 5))),
             ContainsSubstring("sum over k up to i + 1 of"));
}

TEST_CASE("skipping terms does not make a result depend on the number of threads", "[cpu]") {
  for (const auto& [n, columns] : {std::pair{3001, 1}, std::pair{300, 200}}) {
    const matrix a = lower_triangle(n), b = sample(2, n, columns) / 7;
    const matrix alone = el::eval(triangular(a, b), el::cpu{.threads = 1});
    for (const int threads : {2, 3})
      CHECK(contents(el::eval(triangular(a, b), el::cpu{.threads = threads})) == contents(alone));
  }
}

/// `band(i, d)` is the element `d - reach` to the right of the diagonal.
constexpr auto banded = el::fuse([](auto band, auto x, auto reach) {
  const auto n = x.extent(0);
  return el::compute({n}, [&](auto i) {
    return el::sum_over(el::maximum(i - reach, 0), el::minimum(i + reach + 1, n),
                        [&](auto k) { return band(i, k - i + reach) * x(k); });
  });
});
constexpr auto seven_diagonals = el::fuse([](auto band, auto x) { return banded(band, x, 3); });

TEST_CASE("a banded product takes time in proportion to its band") {
  for (const index_t n : {0, 1, 2, 5, 64, 131, 200000}) {
    for (const index_t reach : {0, 3, 20}) {
      CAPTURE(n, reach);
      matrix band = sample(1, n, 2 * reach + 1);
      if (n != 0 && reach != 0) band(0, 0) = band(n - 1, 2 * reach) = not_a_number;
      const vector x = sample(2, n);
      const array wanted = line_of(n, [&](auto i) {
                             return sum_of(std::max<index_t>(i - reach, 0), std::min(i + reach + 1, n),
                                           [&](auto k) { return band(i, k - i + reach) * x(k); });
                           }).within(1e-9);
      CHECK(contents(banded(band, x, reach)) == wanted);
      if (reach == 3) CHECK(contents(seven_diagonals(band, x)) == wanted);
    }
  }
  CHECK(contents(banded(sample(1, 2, 0), sample(2, 2), -4)) == line({0, 0}));
}

constexpr auto nested = el::fuse([](auto x, auto from) {
  return el::compute(x.shape(), [&](auto i) {
    return el::sum_over(
        from, i, [&](auto k) { return el::sum_over(k, i, [&](auto l) { return x(i - l) * x(l - k); }); });
  });
});

TEST_CASE("ranges nest, and an empty one sums to 0") {
  for (const index_t n : {0, 1, 2, 5, 37}) {
    for (const index_t from : {0, 3, 50}) {
      const vector x = sample(1, n);
      CHECK(contents(nested(x, from)) == line_of(n, [&](auto i) {
                                           return sum_of(from, i, [&](auto k) {
                                             return sum_of(k, i, [&](auto l) { return x(i - l) * x(l - k); });
                                           });
                                         }).within(1e-9));
    }
  }
}

constexpr auto picked = el::fuse([](auto x, auto at) {
  return el::compute({at.extent(0)},
                     [&](auto i) { return el::sum_over(i, [&](auto k) { return x(at(i, k)); }); });
});

TEST_CASE("reads are checked inside the range, and only there") {
  vector y{7};
  const vector x{1, 2, 4};
  CHECK_THROWS_WITH(y = nested(x, -1), ContainsSubstring("index 3 is outside"));
  CHECK_THROWS_AS(y = banded(sample(1, 9, 6), sample(2, 9), 3), el::index_error);
  CHECK(contents(y) == line({7}));
  // With three rows, the last two diagonals are beyond the matrix.
  CHECK(contents(banded(el::ones<float>(3, 6), x, 3)) == line({7, 7, 7}));
  CHECK(contents(picked(x, el::tensor<int, 2>{{99, 99}, {2, 99}, {0, 1}})) == line({0, 4, 3}));
}

constexpr auto masked_twice = el::fuse([](auto x) {
  return el::compute(x.shape(), [&](auto i) {
    return el::sum_over(x.extent(0), [&](auto k) {
      const auto before = k < i;
      return el::where(before, x(k) + before, 0);
    });
  });
});

TEST_CASE("a mask that is written out is a range too, and may be used in the terms") {
  const vector x = sample(1, 301);
  CHECK_THAT(el::explain(masked_twice(x)), ContainsSubstring("up to i of"));
  CHECK(contents(masked_twice(x)) ==
        line_of(301, [&](auto i) { return sum_of(0, i, [&](auto k) { return x(k) + 1; }); }).within(1e-9));
}

constexpr auto small = el::fuse([](auto a) {
  return el::compute({3}, [&](auto i) { return el::sum_over(i, 3, [&](auto k) { return a(k); }); });
});

TEST_CASE("bounds may be literals, in a fused function or outside one") {
  const el::fixed<float, 3> a{1, 2, 4};
  CHECK(contents(small(a)) == line({7, 6, 4}));
  CHECK(contents<std::int64_t>(el::compute({4}, [](auto i) {
          return el::sum_over(1, i + 1, [](auto k) { return k; });
        })) == line({0, 1, 3, 6}));
}

}  // namespace
