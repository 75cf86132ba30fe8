// xtensor in both directions, against xtensor's own iterators.
#include <einloom/xtensor.hpp>

#include <catch2/catch_test_macros.hpp>
#include <xtensor/containers/xarray.hpp>
#include <xtensor/containers/xfixed.hpp>
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/misc/xcomplex.hpp>
#include <xtensor/misc/xmanipulation.hpp>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace el = einloom;
using el::_;
using el::range;
using grid = xt::xtensor<int, 2>;

namespace {

/// Whether both have one shape, and each element at one address.
template <class X, class Object>
bool coincide(const X& x, const Object& object) {
  const auto same_extent = [](el::index_t a, std::size_t b) { return std::cmp_equal(a, b); };
  const auto same_place = [](const int& a, const int& b) { return &a == &b; };
  return std::ranges::equal(x.shape(), object.shape(), same_extent) &&
         std::equal(x.begin(), x.end(), object.begin(), object.end(), same_place);
}

template <class Object>
bool is_borrowed(Object&& object) {
  return coincide(el::borrow(std::forward<Object>(object)), object);
}

using el::detail::is_described;
using el::detail::owns_nothing;
static_assert(!owns_nothing<grid>() && !owns_nothing<decltype(xt::view(grid(), 0))>());
static_assert(!owns_nothing<decltype(xt::adapt(std::vector<int>()))>());
static_assert(!is_described<decltype(xt::view(std::declval<grid&>(), xt::keep(0, 2)))>);
static_assert(!is_described<decltype(xt::imag(std::declval<xt::xarray<std::complex<float>>&>()))>);
static_assert(!is_described<decltype(xt::reshape_view(xt::transpose(std::declval<grid&>()), {2, 6}))>);

}  // namespace

TEST_CASE("borrowing from xtensor") {
  grid a = grid::from_shape({3, 4});
  xt::xtensor<int, 2, xt::layout_type::column_major> turned = decltype(turned)::from_shape({3, 1});
  xt::xtensor_fixed<int, xt::xshape<2, 3>> small;
  CHECK(is_borrowed(a));
  CHECK(is_borrowed(turned));
  CHECK(is_borrowed(small));
  CHECK(is_borrowed(xt::transpose(a)));
  CHECK(is_borrowed(xt::view(a, 2)));
  CHECK(is_borrowed(xt::view(std::as_const(a), xt::range(1, 3), xt::range(3, 0, -2))));
  CHECK(is_borrowed(xt::view(xt::view(a, xt::range(1, 3), xt::all()), xt::all(), 3)));
  CHECK(is_borrowed(xt::adapt(a.data() + 1, 6, xt::no_ownership(), std::array<std::size_t, 2>{2, 3})));

  CHECK(el::borrow(xt::view(a, xt::newaxis(), xt::newaxis(), 2, 3)).data() == &a(2, 3));
  CHECK(el::borrow(xt::view(a, 1, 2)).data() == &a(1, 2));

  xt::xarray<int> any = xt::xarray<int>::from_shape({2, 1, 5});
  const auto part = xt::strided_view(any, {1, xt::all(), xt::range(1, 5, 2)});
  CHECK(coincide(el::borrow<3>(any), any));
  CHECK(coincide(el::borrow<2>(part), part));
  CHECK_THROWS_AS(el::borrow<2>(any), el::shape_error);

  const int* const first = a.data();
  CHECK(el::adopt(std::move(a)).data() == first);
}

TEST_CASE("xtensor reads, broadcasts and writes any strides") {
  auto x = el::empty<int>(3, 4);
  std::iota(x.begin(), x.end(), 0);
  const auto all = el::borrow(x);
  CHECK(coincide(x, el::as_xtensor(std::as_const(x))));
  for (const int down : {1, 2, 9, -1}) {
    for (const int across : {1, -3}) {
      const auto part = all.slice(range(_, _, down), range(_, _, across));
      CHECK(coincide(part, el::as_xtensor(part)));
      CHECK(is_borrowed(el::as_xtensor(part)));
    }
  }
  CHECK(el::as_xtensor(all.slice(range(0, 0))).size() == 0);

  const grid sums =
      el::as_xtensor(all.slice(_, range(1, 2))) + el::as_xtensor(all.slice(range(0, 1), range(0, 2)));
  CHECK(sums == grid{{1, 2}, {5, 6}, {9, 10}});
  el::as_xtensor(all.slice(range(_, _, -1), range(_, _, 3))) = sums;
  CHECK(std::ranges::equal(x, std::vector{9, 1, 2, 10, 5, 5, 6, 6, 1, 9, 10, 2}));
  el::as_xtensor(x) = xt::xtensor<int, 1>{1, 2, 3, 4};
  CHECK(x(2, 3) == 4);
}
