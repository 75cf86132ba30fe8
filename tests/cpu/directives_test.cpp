// The directives that the driver must honour at run time: who computes what, unrolled maps, and windows.
#include <algorithm>
#include <utility>

#include <catch2/catch_test_macros.hpp>

#include "support/arrays.hpp"
#include "support/planes.hpp"

namespace {

namespace el = einloom;

/// A tag that carries its schedule.
template <class Make>
struct directed {};

}  // namespace

template <class Make>
struct el::schedule_traits<directed<Make>, el::cpu> {
  static constexpr el::schedule value = Make{}(el::schedule());
};

namespace {

using namespace support;

template <class Make, class Function>
constexpr auto with_directives(Make, Function function) {
  return el::fuse<directed<Make>>(function);
}

#ifdef _OPENMP
constexpr auto thread_of =
    el::elementwise<"thread_of">([](float) { return static_cast<float>(omp_get_thread_num()); });
constexpr auto by_thread = [](auto x) { return el::named<"y">(thread_of(x)); };

/// Which of two threads computes each element.
template <class Make>
field owners(Make make, index_t rows, index_t columns) {
  plane<float> x(noise(rows, columns), {}), y(rows, columns, {});
  el::assign(y.elements(), with_directives(make, by_thread)(x.elements()), el::cpu{.threads = 2});
  return y.values();
}

bool is_shared_at(const field& found, index_t row, index_t column) {
  return found.values == field_of(found.rows, found.columns, [&](index_t i, index_t j) {
                           return i >= row && j >= column;
                         }).values;
}

TEST_CASE("threads share the loop that is parallel, and no other") {
  CHECK(is_shared_at(owners([](auto s) { return s.split("y", 0, 100).parallel("y", 0); }, 500, 900), 300, 0));
  CHECK(is_shared_at(owners(
                         [](auto s) {
                           return s.tile("y", {100, 300}).parallel("y", 1);
                         },
                         500, 900),
                     0, 600));
}

TEST_CASE("a parallel loop that is not split is still shared") {
  for (const auto& [rows, columns] : {std::pair{500, 900}, {2000, 100}, {3, 90000}}) {
    CAPTURE(rows, columns);
    const field found = owners([](auto s) { return s.parallel("y", 1); }, rows, columns);
    const index_t cut = std::ranges::find(found.values, 1) - found.values.begin();
    CHECK(cut > columns / 4);
    CHECK(cut < columns * 3 / 4);
    CHECK(is_shared_at(found, 0, cut));
  }
}

TEST_CASE("a serial kernel starts no threads") {
  CHECK(is_shared_at(owners([](auto s) { return s.serial("y"); }, 500, 900), 500, 900));
  CHECK(!is_shared_at(owners([](auto s) { return s; }, 500, 900), 500, 900));
}
#endif

constexpr auto skewed(auto u, auto i, auto j) { return u(i - 1, j + 1) + 3 * u(i, j + 1) - u(i + 1, j - 2); }
constexpr auto skew = [](auto x) {
  return el::named<"y">(
      el::compute(x.shape(), [&](auto i, auto j) { return skewed(el::extend(x, el::wrap), i, j); }));
};

TEST_CASE("an unrolled map is right where its rows and vectors do not come out even") {
  constexpr auto along_rows =
      with_directives([](auto s) { return s.vectorize("y", 1).unroll("y", 1, 3).unroll("y", 0, 3); }, skew);
  constexpr auto along_columns =
      with_directives([](auto s) { return s.vectorize("y", 0).unroll("y", 0, 2).unroll("y", 1, 2); }, skew);
  for (const index_t rows : {1, 2, 3, 4, 5, 8, 99}) {
    for (index_t columns = 1; columns < 180; ++columns) {
      const field x = noise(rows, columns);
      const field wanted =
          field_of(rows, columns, [&](index_t i, index_t j) { return skewed(x.wrapped(), i, j); });
      const layout how{.shift = columns % 4, .transposed = columns % 3 == 0};
      plane<float> operand(x, how), first(rows, columns, how), second(rows, columns, how);
      el::assign(first.elements(), along_rows(operand.elements()));
      el::assign(second.elements(), along_columns(operand.elements()));
      CAPTURE(rows, columns);
      CHECK(first.holds(wanted));
      CHECK(second.holds(wanted));
    }
  }
}

constexpr auto differences = [](auto x) {
  auto t = el::named<"t">(x * x);
  return el::named<"y">(el::compute({x.extent(0), x.extent(1), x.extent(2) - 2},
                                    [&](auto i, auto j, auto k) { return t(i, j, k) - t(i, j, k + 2); }));
};

TEST_CASE("a window slides along the innermost axis of its scratch") {
  constexpr auto sliding = with_directives(
      [](auto s) {
        return s.tile("y", {3, 21, 10}).compute_at("t", "y", 2).store_at("t", "y", 1);
      },
      differences);
  const auto x = sample(1, 7, 45, 73);
  array wanted = line_of(7 * 45 * 71, [&](index_t n) {
    const double near = x.data()[n / 71 * 73 + n % 71], far = x.data()[n / 71 * 73 + n % 71 + 2];
    return near * near - far * far;
  });
  wanted.shape = {7, 45, 71};
  CHECK(contents(sliding(x)) == wanted);
}

}  // namespace
