// Schedules given as traits, compiled and run, against loops in float64.
#include <cmath>
#include <string>
#include <type_traits>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <einloom/einloom.hpp>

namespace el = einloom;
using Catch::Matchers::ContainsSubstring;

namespace {

struct breadth_first {};
struct fully_fused {};
struct tiled {};
struct sliding_strips {};
struct blocked {};

}  // namespace

template <>
struct el::schedule_traits<breadth_first, el::cpu> {
  static constexpr el::schedule value = el::schedule().compute_root("across");
};
template <>
struct el::schedule_traits<fully_fused, el::cpu> {
  static constexpr el::schedule value = el::schedule().compute_inline("across").serial("blur");
};
template <>
struct el::schedule_traits<tiled, el::cpu> {
  static constexpr el::schedule value = el::schedule()
                                            .tile("blur", {8, 32})
                                            .fuse("blur", 0, 1)
                                            .parallel("blur", 0)
                                            .compute_at("across", "blur", 1);
};
template <>
struct el::schedule_traits<sliding_strips, el::cpu> {
  static constexpr el::schedule value = el::schedule()
                                            .tile("blur", {2, 48})
                                            .reorder("blur", {1, 0})
                                            .vectorize("blur", 1)
                                            .parallel("blur", 1)
                                            .compute_at("across", "blur", 0)
                                            .store_at("across", "blur", 1);
};
template <>
struct el::schedule_traits<blocked, el::cpu> {
  static constexpr el::schedule choose(const el::schedule_context& on) {
    const bool known = on.extent("c", 0) != el::dynamic;
    return el::schedule()
        .tile("c", {known ? on.extent("c", 0) / 2 : 12, 2 * on.lanes("c"), 16})
        .reorder("c", {1, 0, 2})
        .vectorize("c", 1)
        .unroll("c", 1, 2)
        .unroll("c", 0, on.holds<float>("c") ? 3 : 2)
        .cache_read("b", "c", 1)
        .cache_write("c");
  }
};

namespace {

static_assert(std::is_trivially_copyable_v<el::schedule>);

constexpr auto blur = el::fuse([](auto x) {
  const auto across = el::named<"across">(el::compute(
      {x.extent(0), x.extent(1) - 2}, [&](auto i, auto j) { return x(i, j) + x(i, j + 1) + x(i, j + 2); }));
  return el::named<"blur">(el::compute({x.extent(0) - 2, across.extent(1)}, [&](auto i, auto j) {
    return el::sum_over(3, [&](auto k) { return across(i + k, j); });
  }));
});

constexpr auto product = el::fuse<blocked>([](auto a, auto given) {
  const auto b = el::named<"b">(given);
  return el::named<"c">(el::compute({a.extent(0), b.extent(1)}, [&](auto i, auto j) {
    return el::sum_over(a.extent(1), [&](auto k) { return a(i, k) * b(k, j); });
  }));
});

/// Small whole numbers, whose sums are exact in any order.
template <class T>
el::tensor<T, 2> pattern(el::index_t rows, el::index_t columns) {
  auto x = el::empty<T>(rows, columns);
  for (el::index_t k = 0; k < x.size(); ++k) x.data()[k] = static_cast<T>(k * k % 23 - 11);
  return x;
}

template <class Image>
el::tensor<double, 2> blurred(const Image& x) {
  auto y = el::zeros<double>(x.extent(0) - 2, x.extent(1) - 2);
  for (el::index_t i = 0; i < y.extent(0); ++i) {
    for (el::index_t j = 0; j < y.extent(1); ++j) {
      for (int k = 0; k < 9; ++k) y(i, j) += static_cast<double>(x(i + k / 3, j + k % 3));
    }
  }
  return y;
}

template <class Found>
bool agree(const Found& found, const el::tensor<double, 2>& wanted) {
  bool same = found.shape() == wanted.shape();
  for (el::index_t k = 0; same && k < wanted.size(); ++k)
    same = static_cast<double>(found.data()[k]) == wanted.data()[k];
  return same;
}

/// Checks the values on several sizes, and returns the explanation of one.
template <class Tag>
std::string blur_under() {
  for (const auto& x : {pattern<float>(3, 3), pattern<float>(4, 70), pattern<float>(301, 423)})
    CHECK(agree(el::eval(blur.with<Tag>()(x)), blurred(x)));
  return el::explain(blur.with<Tag>()(pattern<float>(102, 202)));
}

template <class A, class B>
void check_product(const A& a, const B& b) {
  auto wanted = el::zeros<double>(a.extent(0), b.extent(1));
  for (el::index_t i = 0; i < a.extent(0); ++i) {
    for (el::index_t j = 0; j < b.extent(1); ++j) {
      for (el::index_t k = 0; k < a.extent(1); ++k) wanted(i, j) += static_cast<double>(a(i, k) * b(k, j));
    }
  }
  CHECK(agree(el::eval(product(a, b)), wanted));
}

}  // namespace

TEST_CASE("a blur has one value under each of the classic schedules") {
  CHECK_THAT(blur_under<breadth_first>(), ContainsSubstring("2 kernels, 1 temporary") &&
                                              ContainsSubstring("across is float32(102, 200), kept whole"));
  CHECK_THAT(blur_under<fully_fused>(), ContainsSubstring("1 kernel, 0 temporaries") &&
                                            ContainsSubstring("never stored: across") &&
                                            ContainsSubstring("(on one thread)"));
  CHECK_THAT(
      blur_under<tiled>(),
      ContainsSubstring("  parallel for i < 100 in overlapping tiles of 8 (scheduled), fused with j < 200 in "
                        "tiles of 32 (scheduled):\n    map ") &&
          ContainsSubstring("across is float32(10, 32) of scratch: the schedule says so"));
  CHECK_THAT(blur_under<sliding_strips>(),
             ContainsSubstring("  parallel for j < 200 in tiles of 48 (scheduled):\n"
                               "    for i < 100 in overlapping tiles of 2 (scheduled):\n      map ") &&
                 ContainsSubstring("of scratch, sliding along i"));
}

TEST_CASE("a function keeps its schedule inside an expression, and each call has its own") {
  const auto x = pattern<float>(40, 90);
  const auto twice = -blur.with<tiled>()(-blur.with<tiled>()(x));
  CHECK(agree(el::eval(twice), blurred(blurred(x))));
  const std::string text = el::explain(twice);
  CHECK_THAT(text, ContainsSubstring("across is float32(10, 32) of scratch") &&
                       ContainsSubstring("across#2 is float32(10, 32) of scratch"));
}

TEST_CASE("traits choose the schedule of a matrix product by element type, vector width and extents") {
  const auto a = pattern<float>(50, 37), b = pattern<float>(37, 75);
  check_product(a, b);
  check_product(pattern<float>(1, 2), pattern<float>(2, 3));
  const std::string columns = std::to_string(2 * el::detail::register_bytes<el::detail::native> / 4);
  CHECK_THAT(el::explain(product(a, b)),
             ContainsSubstring("for j < 75 in tiles of " + columns) &&
                 ContainsSubstring("for i < 50 in tiles of 12") &&
                 ContainsSubstring("(in order i k j, reduced in blocks of 16, i unrolled by 3, j vectorized, "
                                   "2 vectors a step)") &&
                 ContainsSubstring("b#2 is float32(37, " + columns + ") of scratch"));

  const auto fifty_rows = el::with_extents(product, el::extents<50, el::dynamic>);
  CHECK_THAT(el::explain(fifty_rows(a, b)), ContainsSubstring("for i < 50 in tiles of 25"));

  el::fixed<double, 6, 5> small_a;
  el::fixed<double, 5, 7> small_b;
  for (int k = 0; k < 30; ++k) small_a.data()[k] = k % 7;
  for (int k = 0; k < 35; ++k) small_b.data()[k] = k % 4 - 1;
  check_product(small_a, small_b);
  CHECK_THAT(el::explain(product(small_a, small_b)),
             ContainsSubstring("i < 6 in tiles of 3") && ContainsSubstring("i unrolled by 2"));
}
