// Stencils of computed values: they need no temporary, and agree with float64 loops.
#include <catch2/catch_test_macros.hpp>

#include "support/arrays.hpp"

namespace {

using namespace support;
using matrix = el::tensor<float, 2>;

constexpr std::pair<index_t, index_t> image_shapes[] = {{0, 0},  {0, 5},    {5, 0},    {1, 1},
                                                        {1, 37}, {37, 1},   {2, 3},    {19, 16},
                                                        {5, 67}, {3001, 3}, {3, 9001}, {301, 259}};

template <class Expression>
constexpr bool is_one_kernel = (el::kernel_count<Expression> == 1 && el::temporary_count<Expression> == 0);

index_t wrapped(index_t i, index_t n) { return (i % n + n) % n; }
index_t clamped(index_t i, index_t n) { return std::clamp<index_t>(i, 0, n - 1); }
using rule = index_t (*)(index_t, index_t);

/// `formula(at, i, j)` at each point of `a`, where `at` reads `a` under a rule for each axis.
template <class Formula>
array looped(const array& a, rule down, rule across, Formula formula) {
  const index_t rows = a.shape[0], columns = a.shape[1];
  const auto at = [&](index_t i, index_t j) {
    return a.values[static_cast<std::size_t>(down(i, rows) * columns + across(j, columns))];
  };
  return grid_of(rows, columns, [&](index_t i, index_t j) { return formula(at, i, j); }).within(1e-5, 1e-5);
}

constexpr auto swept(auto a, auto formula, auto... rules) {
  auto at = el::extend(a, rules...);
  return el::compute(a.shape(), [&](auto i, auto j) { return formula(at, i, j); });
}

constexpr auto drift = [](auto at, auto i, auto j) {
  return (at(i, j) + 2 * at(i - 1, j) + at(i + 1, j) + 3 * at(i, j - 1) + at(i, j + 1)) / 8;
};
constexpr auto along_rows = [](auto at, auto i, auto j) { return at(i, j - 2) + at(i, j) - at(i, j + 1); };
constexpr auto far_apart = [](auto at, auto i, auto j) {
  return at(i - 40, j + 7) - 2 * at(i + 1, j) + at(i, j);
};

constexpr auto eight_steps = el::fuse([](auto a) {
  for (int k = 0; k < 8; ++k) a = swept(a, drift, el::wrap);
  return a;
});

TEST_CASE("eight periodic steps are one kernel") {
  STATIC_CHECK(is_one_kernel<decltype(eight_steps(matrix{}))>);
  for (const auto& [rows, columns] : image_shapes) {
    CAPTURE(rows, columns);
    const matrix a = sample(1, rows, columns);
    array wanted = contents(a);
    for (int k = 0; k < 8; ++k) wanted = looped(wanted, wrapped, wrapped, drift);
    CHECK(contents(eight_steps(a)) == wanted);
  }
}

constexpr auto mixed = el::fuse([](auto a) {
  auto first = swept(swept(a, along_rows, el::wrap), drift, el::edge, el::wrap);
  return swept(first, far_apart, el::wrap);
});
constexpr auto channel = el::fuse([](auto a) {
  return swept(swept(swept(a, along_rows, el::wrap), drift, el::wrap, el::edge), far_apart, el::wrap,
               el::edge);
});

TEST_CASE("rules may differ between axes and steps, and a margin may be wider than the image") {
  STATIC_CHECK(is_one_kernel<decltype(channel(matrix{}))>);
  for (const auto& [rows, columns] : image_shapes) {
    CAPTURE(rows, columns);
    const matrix a = sample(2, rows, columns);
    const array first = looped(contents(a), wrapped, wrapped, along_rows);
    CHECK(contents(mixed(a)) == looped(looped(first, clamped, wrapped, drift), wrapped, wrapped, far_apart));
    CHECK(contents(channel(a)) ==
          looped(looped(first, wrapped, clamped, drift), wrapped, clamped, far_apart));
  }
}

constexpr auto forced_twice = el::fuse([](auto a, auto force) {
  auto rolled = el::roll(a, 1, el::axis<0>) + el::roll(a, -2, el::axis<1>) + force;
  auto padded = el::pad(rolled * rolled, 1, el::wrap);
  const auto before = el::range(0, -2), middle = el::range(1, -1);
  auto next = padded.slice(before, middle) + padded.slice(middle, before) + rolled;
  return next - el::roll(next, 3, el::axis<0>);
});

TEST_CASE("roll and pad wrap computed values, whose operands may be broadcast") {
  STATIC_CHECK(is_one_kernel<decltype(forced_twice(matrix{}, matrix{}))>);
  for (const auto& [rows, columns] : matrix_shapes) {
    for (const index_t force_rows : {index_t{1}, rows}) {
      CAPTURE(rows, columns, force_rows);
      const matrix a = sample(3, rows, columns), force = sample(4, force_rows, columns);
      const array rolled = looped(contents(a), wrapped, wrapped, [&](auto at, index_t i, index_t j) {
        return at(i - 1, j) + at(i, j + 2) + force(i % force_rows, j);
      });
      const array next = looped(rolled, wrapped, wrapped, [](auto at, index_t i, index_t j) {
        return at(i - 1, j) * at(i - 1, j) + at(i, j - 1) * at(i, j - 1) + at(i, j);
      });
      CHECK(contents(forced_twice(a, force)) ==
            looped(next, wrapped, wrapped,
                   [](auto at, index_t i, index_t j) { return at(i, j) - at(i - 3, j); }));
    }
  }
}

}  // namespace
