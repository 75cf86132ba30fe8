// mdspan in both directions, for each implementation that the build has found.
#include <einloom/mdspan.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cstdint>
#include <numeric>

#ifdef EINLOOM_TEST_KOKKOS_MDSPAN
#include <experimental/mdspan>
#endif
#ifdef EINLOOM_TEST_CCCL_MDSPAN
#define CCCL_ENABLE_ASSERTIONS
#include <cuda/std/mdspan>
#endif

namespace el = einloom;
using el::_;
using el::range;

namespace {

/// Whether both have one shape, and each element at one address.
template <class Mdspan>
bool coincide(el::span<const int, 2> x, const Mdspan& m) {
  if (x.extent(0) != m.extent(0) || x.extent(1) != m.extent(1)) return false;
  for (int i = 0; i < x.extent(0); ++i) {
    for (int j = 0; j < x.extent(1); ++j) {
      if (&x(i, j) != m.data_handle() + m.mapping()(i, j)) return false;
    }
  }
  return true;
}

template <class Mdspan>
bool goes_both_ways(el::span<int, 2> x) {
  const auto m = el::as_mdspan<Mdspan>(x);
  return coincide(x, m) && coincide(el::borrow(m), m);
}

template <template <class...> class Mdspan, template <class, std::size_t...> class Extents, class Right,
          class Left, class Stride>
void check_implementation() {
  using plane = Extents<int, std::dynamic_extent, std::dynamic_extent>;
  using strided = Mdspan<int, plane, Stride>;
  auto x = el::empty<int>(4, 5);
  std::iota(x.begin(), x.end(), 0);
  const auto all = el::borrow(x), turned = el::borrow(x.data(), {5, 4}, {1, 5});

  for (const int down : {1, 3, 9}) {
    for (const int across : {1, 2, 4, 9}) {
      CHECK(goes_both_ways<strided>(all.slice(range(_, _, down), range(_, _, across))));
      CHECK(goes_both_ways<strided>(turned.slice(range(1, _, down), range(_, _, across))));
    }
  }
  CHECK(goes_both_ways<strided>(all.slice(range(0, 0), range(_, _, -1))));
  CHECK(goes_both_ways<strided>(all.slice(2, el::newaxis)));
  CHECK(goes_both_ways<Mdspan<int, plane, Right>>(all));
  CHECK(goes_both_ways<Mdspan<const int, Extents<int, 5, 4>, Left>>(turned));
  CHECK(el::borrow(el::as_mdspan<Mdspan<int, Extents<int>, Right>>(all.slice(1, 2))).item() == 7);

  CHECK_THROWS_AS(el::as_mdspan<strided>(all.slice(range(_, _, -1))), el::shape_error);
  CHECK_THROWS_AS(el::as_mdspan<strided>(el::borrow(x.data(), {2, 3}, {0, 1})), el::shape_error);
  CHECK_THROWS_AS(el::as_mdspan<strided>(el::borrow(x.data(), {3, 3}, {2, 1})), el::shape_error);
  CHECK_THROWS_AS(el::as_mdspan<strided>(el::borrow(x.data(), {2, 3}, {INT32_MAX, 1})), el::shape_error);
  CHECK_THROWS_AS((el::as_mdspan<Mdspan<int, plane, Right>>(turned)), el::shape_error);
  CHECK_THROWS_AS((el::as_mdspan<Mdspan<const int, Extents<int, 5, 4>, Left>>(turned.slice(range(0, 2)))),
                  el::shape_error);
}

}  // namespace

#ifdef EINLOOM_TEST_KOKKOS_MDSPAN
TEST_CASE("the reference implementation of mdspan") {
  namespace md = std::experimental;
  check_implementation<md::mdspan, md::extents, md::layout_right, md::layout_left, md::layout_stride>();
}
#endif

#ifdef EINLOOM_TEST_CCCL_MDSPAN
TEST_CASE("cuda::std::mdspan") {
  namespace md = cuda::std;
  check_implementation<md::mdspan, md::extents, md::layout_right, md::layout_left, md::layout_stride>();
}
#endif

#ifdef __cpp_lib_mdspan
TEST_CASE("std::mdspan") {
  check_implementation<std::mdspan, std::extents, std::layout_right, std::layout_left, std::layout_stride>();
  el::tensor<int, 2> x{{1, 2}, {3, 4}};
  const auto column = x.slice(_, range(1, 2));
  CHECK(coincide(x, el::as_mdspan(x)));
  CHECK(coincide(column, el::as_mdspan(column)));
}
#endif
