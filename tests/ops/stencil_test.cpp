// One stencil, in its several spellings, gets one plan.
#include <algorithm>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include "support/arrays.hpp"

namespace {

using namespace support;
using el::_;
using el::range;
using matrix = el::tensor<float, 2>;
namespace detail = el::detail;

template <class Function, class... Operands>
constexpr const detail::plan& plan_of(Function, const Operands&...) {
  return detail::plan_for<decltype(Function{}(std::declval<const Operands&>()...)), el::cpu,
                          el::detail::native>();
}

/// The stages, accesses and code of a plan, for any extents.
std::string outline(const detail::plan& p) {
  detail::index_printer index(p);
  std::string text;
  for (const detail::stage& s : p.stages) {
    detail::append(text, {"nest ", s.nest, " over ", index.items(s.domain), " at a cost of ", s.cost, "\n"});
    std::vector<std::string> lines;
    for (detail::id k = s.accesses.first; k < s.accesses.end(); ++k) {
      const detail::access& a = p.accesses[k];
      lines.push_back(
          detail::text_of({"  ", a.buffer, "[", index.items(a.index), "]", index.condition(a.guard), "\n"}));
    }
    std::sort(lines.begin(), lines.end());
    for (const std::string& access : lines) text += access;
  }
  return text;
}

int count_of(const detail::plan& p, detail::op operation) {
  return static_cast<int>(std::count_if(p.code.begin(), p.code.end(), [&](const detail::instruction& i) {
    return i.kind == detail::code_kind::apply && i.operation == operation;
  }));
}

/// `body(at)`, where `at(x, down, across)` reads a 3 x 3 window.
struct by_index {
  template <class X, class Body>
  constexpr auto operator()(X like, Body body) const {
    return el::compute({like.extent(0) - 2, like.extent(1) - 2}, [&](auto i, auto j) {
      return body([&](auto x, int down, int across) { return x(i + down, j + across); });
    });
  }
};
struct by_slice {
  template <class X, class Body>
  constexpr auto operator()(X like, Body body) const {
    return body([&](auto x, int down, int across) {
      return x.slice(range(down, like.extent(0) - 2 + down), range(across, like.extent(1) - 2 + across));
    });
  }
};

template <class Window>
constexpr auto corners = el::fuse([](auto a) {
  const auto gx =
      Window{}(a, [&](auto at) { return at(a, 0, 2) - at(a, 0, 0) + 2 * (at(a, 1, 2) - at(a, 1, 0)); });
  const auto gy =
      Window{}(a, [&](auto at) { return at(a, 2, 0) - at(a, 0, 0) + 2 * (at(a, 2, 1) - at(a, 0, 1)); });
  const auto box = [](auto x) {
    return Window{}(x, [&](auto at) { return at(x, 0, 1) + at(x, 1, 0) + at(x, 2, 2); });
  };
  const auto xx = box(gx * gx), yy = box(gy * gy), xy = box(gx * gy);
  return xx * yy - xy * xy - 0.04F * (xx + yy);
});

constexpr auto heat_by_index = el::fuse([](auto u) {
  for (int step = 0; step < 8; ++step) {
    u = el::compute({u.extent(0) - 2, u.extent(1) - 2}, [&](auto i, auto j) {
      return 0.25F * (u(i, j + 1) + u(i + 2, j + 1) + u(i + 1, j) + u(i + 1, j + 2));
    });
  }
  return u;
});
constexpr auto heat_by_slice = el::fuse([](auto u) {
  const range before(0, -2), middle(1, -1);
  const range after(2, _);
  for (int step = 0; step < 8; ++step)
    u = 0.25F *
        (u.slice(before, middle) + u.slice(after, middle) + u.slice(middle, before) + u.slice(middle, after));
  return u;
});

constexpr auto halve_by_index = el::fuse([](auto a) {
  return el::compute({a.extent(0), a.extent(1) / 2},
                     [&](auto i, auto j) { return a(i, 2 * j) + a(i, 2 * j + 1); });
});
constexpr auto halve_by_slice =
    el::fuse([](auto a) { return a.slice(_, range(0, -1, 2)) + a.slice(_, range(1, _, 2)); });

TEST_CASE("slices get the plan that index notation gets") {
  const matrix a = sample(1, 19, 21);
  CHECK(outline(plan_of(corners<by_slice>, a)) == outline(plan_of(corners<by_index>, a)));
  CHECK(outline(plan_of(heat_by_slice, a)) == outline(plan_of(heat_by_index, a)));
  CHECK(outline(plan_of(halve_by_slice, a)) == outline(plan_of(halve_by_index, a)));
  CHECK(contents(halve_by_slice(a)) ==
        grid_of(19, 10, [&](auto i, auto j) { return a(i, 2 * j) + a(i, 2 * j + 1); }));
  CHECK(heat_by_slice(sample(1, 3, 17)).shape() == std::array<index_t, 2>{0, 1});
}

template <class Rule>
constexpr auto rule_of(Rule rule) {
  if constexpr (std::is_same_v<Rule, int>) {
    return el::constant(0);
  } else {
    return rule;
  }
}

template <class Rule>
constexpr auto cross_by_index = el::fuse([](auto a) {
  const auto e = el::extend(a, rule_of(Rule{}));
  return el::compute(a.shape(), [&](auto i, auto j) { return e(i - 1, j) + e(i, j) + e(i + 1, j + 1); });
});
template <class Rule>
constexpr auto cross_by_slice = el::fuse([](auto a) {
  const auto p = el::pad(a, 1, rule_of(Rule{}));
  return p.slice(range(0, -2), range(1, -1)) + p.slice(range(1, -1), range(1, -1)) +
         p.slice(range(2, _), range(2, _));
});

TEST_CASE("slices of a padded value are reads of an extended one") {
  const matrix a;
  const auto compare = [&]<class Rule>(Rule) {
    CHECK(outline(plan_of(cross_by_slice<Rule>, a)) == outline(plan_of(cross_by_index<Rule>, a)));
  };
  compare(el::edge);
  compare(el::wrap);
  compare(el::reflect);
  compare(0);
  CHECK(count_of(plan_of(cross_by_slice<int>, a), detail::op::where) == 0);
}

constexpr auto interior = el::fuse([](auto a) {
  return el::compute(a.shape(), [&](auto i, auto j) {
    return el::where((i > 0 && i < a.extent(0) - 1) || !(j != 2), a(i, j), -1);
  });
});

TEST_CASE("conditions on indices are one mask") {
  const matrix a = sample(1, 4, 37);
  CHECK(plan_of(interior, a).stages[0].read_count == 2);
  CHECK(contents(interior(a)) ==
        grid_of(4, 37, [&](auto i, auto j) { return i == 1 || i == 2 || j == 2 ? a(i, j) : -1; }));
}

template <int Size>
constexpr auto correlate = el::fuse([](auto a, auto w) {
  const auto e = el::extend(a, el::constant(0));
  return el::compute(a.shape(), [&](auto i, auto j) {
    return el::sum_over(Size, [&](auto k) {
      return el::sum_over(Size, [&](auto l) { return w(k, l) * e(i + k - Size / 2, j + l - Size / 2); });
    });
  });
});

TEST_CASE("a short sum is a stencil") {
  const matrix a = sample(1, 9, 37), w = sample(2, 3, 3);
  const detail::plan& p = plan_of(correlate<3>, a, w);
  CHECK(p.stages.size() == 1);
  CHECK(p.stages[0].kind == detail::body::map);
  CHECK(count_of(p, detail::op::fma) == 6);
  CHECK(count_of(p, detail::op::where) == 0);
  CHECK(contents(correlate<3>(a, w)) == grid_of(9, 37, [&](auto i, auto j) {
                                          double total = 0;
                                          for (index_t k = 0; k < 9; ++k) {
                                            const index_t row = i + k / 3 - 1, column = j + k % 3 - 1;
                                            if (row >= 0 && row < 9 && column >= 0 && column < 37)
                                              total += w(k / 3, k % 3) * a(row, column);
                                          }
                                          return total;
                                        }).within(1e-9));
  CHECK_THROWS_AS(el::eval(correlate<3>(a, sample(2, 3, 2))), el::index_error);
  const el::fixed<float, 4, 4> small;
  CHECK(plan_of(correlate<3>, small, small).stages[0].kind == detail::body::fold);
}

constexpr auto row_sums = el::fuse([](auto a) { return el::sum(a * a, el::axis<1>); });
constexpr auto column_sums = el::fuse([](auto a) { return el::sum(a * a, el::axis<0>); });

TEST_CASE("terms that are many, or lie side by side in memory, stay a fold") {
  const matrix a;
  const auto kind_for = [&](auto f, auto shape) {
    return plan_of(el::with_extents(f, shape), a).stages[0].kind;
  };
  CHECK(kind_for(row_sums, el::extents<el::dynamic, 2>) == detail::body::map);
  CHECK(kind_for(row_sums, el::extents<el::dynamic, 8>) == detail::body::fold);
  CHECK(kind_for(column_sums, el::extents<8, el::dynamic>) == detail::body::map);
  CHECK(kind_for(column_sums, el::extents<10, el::dynamic>) == detail::body::fold);
  CHECK(count_of(plan_of(correlate<7>, a, a), detail::op::fma) == 42);
}

}  // namespace
