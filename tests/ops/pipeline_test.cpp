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

constexpr auto last_two = el::fuse([](auto a) {
  auto second = swept(swept(a, drift, el::wrap), drift, el::wrap);
  return el::tuple(swept(second, drift, el::wrap, el::edge), second);
});

TEST_CASE("a result that a later step reads is written by the same kernel") {
  STATIC_CHECK(is_one_kernel<decltype(last_two(matrix{}))>);
  for (const auto& [rows, columns] : image_shapes) {
    CAPTURE(rows, columns);
    const matrix a = sample(5, rows, columns);
    const array wanted = looped(looped(contents(a), wrapped, wrapped, drift), wrapped, wrapped, drift);
    const auto [third, second] = el::eval(last_two(a));
    CHECK(contents(second) == wanted);
    CHECK(contents(third) == looped(wanted, wrapped, clamped, drift));
  }
}

constexpr auto through_stack = el::fuse([](auto a) {
  auto planes = el::stack(el::tuple(swept(a, drift, el::wrap), 2 * a), el::axis<0>);
  auto at = el::extend(planes, el::wrap);
  return el::compute(a.shape(), [&](auto i, auto j) { return at(0, i + 1, j) - at(1, i, j - 1); });
});

TEST_CASE("a plane of a stack is read without the others") {
  STATIC_CHECK(is_one_kernel<decltype(through_stack(matrix{}))>);
  const matrix a = sample(6, 19, 70);
  CHECK(el::explain(through_stack(a)).find("where") == std::string::npos);
  CHECK(contents(through_stack(a)) ==
        looped(contents(a), wrapped, wrapped,
               [](auto at, index_t i, index_t j) { return drift(at, i + 1, j) - 2 * at(i, j - 1); }));
}

/// The most elements that a temporary of the plan for `source` has.
template <class Source>
index_t largest_temporary(const Source& source) {
  using namespace el::detail;
  const plan& p = plan_for<const Source&, el::cpu, native>();
  index_t most = 0;
  inspected<backend<el::host, native>>(source, [&](const auto& values, const auto&) {
    for (const plan_buffer& buffer : p.buffers) {
      index_t size = buffer.kind == buffer_kind::temporary ? 1 : 0;
      for (int k = 0; k < p.tuples[buffer.shape].size; ++k) size *= values.uniform[p.tuples[buffer.shape][k]];
      most = std::max(most, size);
    }
    return std::string();
  });
  return most;
}

constexpr auto residual = el::fuse([](auto a) {
  auto first = swept(a, drift, el::edge);
  return el::sum(el::abs(swept(first, drift, el::edge) - first));
});

TEST_CASE("the total of a pipeline stores one number for each row") {
  for (const auto& [rows, columns] : image_shapes) {
    CAPTURE(rows, columns);
    const matrix a = sample(7, rows, columns);
    const array first = looped(contents(a), clamped, clamped, drift),
                second = looped(first, clamped, clamped, drift);
    double total = 0;
    for (std::size_t k = 0; k < first.values.size(); ++k)
      total += std::abs(second.values[k] - first.values[k]);
    CHECK(contents(residual(a)) == scalar(total).within(1e-5));
    CHECK(largest_temporary(residual(a)) <= std::max<index_t>(rows, 1));
  }
}

TEST_CASE("the scratch of a pipeline that ends in a reduction is cut into tiles", "[cpu]") {
  const matrix a = el::empty<float>(2048, 2048);
  CHECK(el::explain(residual(a)).find("overlapping tiles") != std::string::npos);
}

constexpr auto signal_totals = el::fuse([](auto x) {
  for (int k = 0; k < 4; ++k) x = el::roll(x, 1, el::axis<0>) + 2 * x - el::roll(x, -1, el::axis<0>);
  return el::tuple(el::sum(el::abs(x)), el::max(x));
});

TEST_CASE("the totals of a filtered signal store a small part of it") {
  for (const index_t n : lengths) {
    CAPTURE(n);
    const el::tensor<float, 1> x = sample(8, n);
    array wanted = grid(1, n, contents(x).values);
    for (int k = 0; k < 4; ++k) {
      wanted = looped(wanted, wrapped, wrapped, [](auto at, index_t i, index_t j) {
        return at(i, j - 1) + 2 * at(i, j) - at(i, j + 1);
      });
    }
    double total = 0;
    for (const double value : wanted.values) total += std::abs(value);
    const auto [sum, highest] = el::eval(signal_totals(x));
    CHECK(contents(sum) == scalar(total).within(1e-5));
    CHECK(contents(highest) == scalar(std::ranges::max(wanted.values)));
    CHECK(largest_temporary(signal_totals(x)) <= n / 1000 + 1);
  }
}

}  // namespace
