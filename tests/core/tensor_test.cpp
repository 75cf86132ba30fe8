// Construction, ownership and element access of tensor, view, span and fixed.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <complex>
#include <cstdint>
#include <thread>
#include <utility>
#include <vector>

#include <einloom/core/create.hpp>
#include <einloom/core/fixed.hpp>
#include <einloom/core/hold.hpp>
#include <einloom/core/tensor.hpp>

#include "elements.hpp"

namespace el = einloom;
using Catch::Matchers::ContainsSubstring;
using el::testing::elements;
using el::testing::numbers;
using ints = std::vector<int>;

static_assert(std::is_trivially_copyable_v<el::span<float, 2>>);
static_assert(std::is_trivially_copyable_v<el::span<const float, 0, el::device>>);
static_assert(std::is_trivially_copyable_v<el::fixed<float, 3, 3>>);
static_assert(sizeof(el::fixed<float, 3, 3>) == 36 && alignof(el::fixed<float, 4, 4>) == alignof(float));
static_assert(sizeof(el::detail::buffer) == sizeof(void*));
static_assert(std::is_nothrow_move_constructible_v<el::tensor<float, 0>>);
static_assert(std::is_nothrow_move_assignable_v<el::tensor<float, 2>>);
static_assert(std::is_nothrow_move_constructible_v<el::view<float, 2>>);
static_assert(el::tensor<float, 2, el::device>::rank == 2);

static_assert(std::is_convertible_v<el::tensor<float, 2>&, el::span<float, 2>>);
static_assert(std::is_convertible_v<const el::tensor<float, 2>&, el::span<const float, 2>>);
static_assert(std::is_convertible_v<const el::view<float, 2>&, el::span<float, 2>>);
static_assert(std::is_convertible_v<el::fixed<float, 2, 2>&, el::span<float, 2>>);
static_assert(std::is_convertible_v<el::span<float, 2>, el::span<const float, 2>>);
static_assert(!std::is_convertible_v<const el::tensor<float, 2>&, el::span<float, 2>>);
static_assert(!std::is_convertible_v<const el::tensor<float, 2>&, el::view<float, 2>>);
static_assert(!std::is_convertible_v<const el::fixed<float, 2>&, el::span<float, 1>>);
static_assert(!std::is_convertible_v<el::tensor<float, 2>&, el::span<float, 1>>);
static_assert(!std::is_convertible_v<el::tensor<float, 2>&, el::span<double, 2>>);
static_assert(!std::is_convertible_v<el::tensor<float, 2, el::device>&, el::span<float, 2>>);
static_assert(!std::is_convertible_v<el::span<float, 2>, el::view<float, 2>>);
static_assert(!std::is_convertible_v<int, el::tensor<float, 1>>);

TEST_CASE("braces are values") {
  const el::tensor<int, 2> x{{1, 2, 3}, {4, 5, 6}};
  CHECK(x.shape() == numbers(2, 3));
  CHECK(x.strides() == numbers(3, 1));
  CHECK(elements(x) == ints{1, 2, 3, 4, 5, 6});
  CHECK(elements(el::tensor<float, 1>{3}) == std::vector{3.0F});
  CHECK(el::tensor<int, 2>{{1}, {2}}.shape() == numbers(2, 1));
  CHECK(el::tensor<int, 2>{{1, 2}}.shape() == numbers(1, 2));
  CHECK(el::tensor<int, 2>{{}, {}}.shape() == numbers(2, 0));
  CHECK(el::tensor<int, 3>{{{1, 2}}, {{3, 4}}}(1, 0, 1) == 4);
  CHECK(el::tensor<el::float16, 1>{1, 2.5}(1) == 2.5F);
  CHECK(el::tensor<std::complex<float>, 1>{{1, 2}, {3, 4}}(1) == std::complex<float>(3, 4));

  const el::tensor deduced{{1.0, 2.0}, {3.0, 4.0}};
  STATIC_CHECK(std::is_same_v<decltype(deduced), const el::tensor<double, 2>>);

  CHECK_THROWS_AS((el::tensor<int, 2>{{1, 2}, {3}}), el::shape_error);
  CHECK_THROWS_AS((el::tensor<int, 2>{{}, {3}}), el::shape_error);
  CHECK_THROWS_AS((el::tensor<int, 3>{{{1}, {2}}, {{3}, {4, 5}}}), el::shape_error);
}

TEST_CASE("rank 0 holds one element, even by default or after a move") {
  el::tensor<float, 0> braced{7};
  const el::tensor<el::bfloat16, 0> assigned = 7;
  CHECK(braced.size() == 1);
  CHECK(braced() == 7);
  CHECK(assigned.item() == 7);
  CHECK(el::tensor<float, 0>().item() == 0);
  CHECK_THROWS_WITH((el::tensor<std::uint8_t, 0>{-1}), "the value -1 is out of bounds for uint8");

  const auto taken = std::move(braced);
  CHECK(std::as_const(braced)() == 0);
  CHECK(el::tensor(braced).item() == 0);
  braced = taken;
  braced() += 1;
  CHECK(braced.item() == 8);
  CHECK(taken.item() == 7);
}

TEST_CASE("at and extent wrap and check") {
  el::tensor<int, 2> x{{1, 2, 3}, {4, 5, 6}};
  x.at(-1, -3) = 9;
  CHECK(x(1, std::size_t{0}) == 9);
  CHECK(x.extent(-1) == 3);
  CHECK_THROWS_WITH(x.at(0, 3), "index 3 is out of bounds for axis 1 with size 3");
  CHECK_THROWS_AS(x.at(-3, 0), el::index_error);
  CHECK_THROWS_AS(x.at(SIZE_MAX, 0), el::index_error);
  CHECK_THROWS_AS(x.slice().at(INT64_MIN, 0), el::index_error);
  CHECK_THROWS_AS(el::span(x).at(2, 0), el::index_error);
  CHECK_THROWS_AS(x.extent(2), el::index_error);
  CHECK_THROWS_AS(x.extent(-3), el::index_error);
}

TEST_CASE("views follow the buffer") {
  el::tensor<int, 1> x{1, 2, 3};
  const el::view<int, 1> whole = x;

  SECTION("a copy is deep") {
    auto copy = x;
    copy(0) = 9;
    CHECK(whole(0) == 1);
  }
  SECTION("the same shape is written in place") {
    const el::tensor<int, 1> other{4, 5, 6};
    x = other;
    CHECK(elements(whole) == ints{4, 5, 6});
  }
  SECTION("another shape gets another buffer") {
    const el::tensor<int, 1> other{4, 5};
    x = other;
    CHECK(elements(x) == ints{4, 5});
    CHECK(elements(whole) == ints{1, 2, 3});
  }
  SECTION("move and swap hand it over") {
    auto moved = std::move(x);
    CHECK(x.shape() == numbers(0));
    swap(moved, x);
    x(0) = 9;
    CHECK(whole(0) == 9);
    CHECK(moved.size() == 0);
  }
  SECTION("assignment to itself changes nothing") {
    auto& same = x;
    x = same;
    x = std::move(same);
    CHECK(x.data() == whole.data());
    CHECK(elements(x) == ints{1, 2, 3});
  }
  SECTION("the view outlives the tensor") {
    x = {};
    CHECK(elements(whole) == ints{1, 2, 3});
  }
}

TEST_CASE("rebind and swap move views, not elements") {
  el::tensor<int, 1> a{1, 2}, b{3, 4, 5};
  el::view v = a, w = b;
  std::swap(v, w);
  CHECK(elements(v) == ints{3, 4, 5});
  swap(v, w);
  v.rebind(b.slice(el::range(1, 3)));
  CHECK(elements(v) == ints{4, 5});

  el::span s = a, t = b;
  std::swap(s, t);
  CHECK(s.data() == b.data());
  s.rebind(a);
  CHECK(s.shape() == numbers(2));
  CHECK(elements(a) == ints{1, 2});

  std::vector<el::view<int, 1>> views;
  for (int i = 0; i < 9; ++i) views.push_back(el::tensor<int, 1>{i});
  CHECK(views[3](0) == 3);
}

TEST_CASE("hold shares an lvalue and takes over an rvalue") {
  el::tensor<int, 2> x{{1, 2}, {3, 4}};
  const auto shared = el::detail::hold(x);
  STATIC_CHECK(std::is_same_v<decltype(shared), const el::view<const int, 2>>);
  STATIC_CHECK(std::is_same_v<decltype(el::detail::hold(el::span(x))), el::span<const int, 2>>);
  STATIC_CHECK(std::is_same_v<el::detail::held<const el::fixed<int, 2>&>, el::fixed<int, 2>>);
  CHECK(shared.data() == x.data());
  const auto taken = el::detail::hold(std::move(x));
  CHECK(x.size() == 0);
  CHECK(taken.data() == shared.data());
  CHECK(elements(taken) == ints{1, 2, 3, 4});
}

TEST_CASE("shares are counted correctly across threads") {
  static int destroyed;
  destroyed = 0;
  el::detail::buffer_header header{1, nullptr, [](el::detail::buffer_header*) noexcept { ++destroyed; }};
  {
    const el::detail::buffer first(&header);
    std::vector<std::thread> threads;
    for (int t = 0; t < 4; ++t) {
      threads.emplace_back([&] {
        for (int i = 0; i < 200; ++i) const std::vector<el::detail::buffer> shares(500, first);
      });
    }
    for (auto& thread : threads) thread.join();
    CHECK(header.owners == 1);
    CHECK(destroyed == 0);
  }
  CHECK(destroyed == 1);
}

TEST_CASE("data is aligned and sizes are checked first") {
  for (int size : {1, 3, 17, 1000, 5 << 20}) {
    const auto x = el::zeros<std::uint8_t>(size);
    CHECK(reinterpret_cast<std::uintptr_t>(x.data()) % 64 == 0);
    CHECK(x(size - 1) == 0);
  }
  CHECK_THROWS_WITH(el::empty<float>(2, -3), "the shape (2, -3) has a negative extent");
  CHECK_THROWS_WITH(el::empty<float>(1LL << 61), ContainsSubstring("(2305843009213693952,) is too large"));
  CHECK_THROWS_AS(el::empty<float>(1LL << 32, 1LL << 32), el::shape_error);
  CHECK_THROWS_AS(el::empty<float>(0, 1LL << 40, 1LL << 40), el::shape_error);
  CHECK_THROWS_AS(el::empty<std::uint8_t>(INT64_MAX), std::bad_alloc);
}

TEST_CASE("fixed") {
  constexpr el::fixed<int, 2, 3> constant{{1, 2, 3}, {4, 5, 6}};
  STATIC_CHECK(constant(1, 0) == 4);
  STATIC_CHECK(constant.at(-1, -1) == 6);
  STATIC_CHECK(el::fixed<int, 2, 3, 4>::strides() == std::array<el::index_t, 3>{12, 4, 1});
  STATIC_CHECK(el::fixed<int, 2, 3>::extent(-1) == 3);
  STATIC_CHECK(el::fixed<double>(2).item() == 2);
  STATIC_CHECK(el::fixed<int, 0, 3>::size() == 0);

  el::fixed<int, 2, 3> m;
  CHECK(elements(m) == ints(6, 0));
  m = constant;
  m.slice(el::_, 1)(1) = 9;
  CHECK(elements(m) == ints{1, 2, 3, 4, 9, 6});
  const auto of_temporary = el::fixed<int, 2, 2>{{1, 2}, {3, 4}}.slice(1);
  CHECK(elements(of_temporary) == ints{3, 4});

  CHECK_THROWS_AS((el::fixed<int, 3>{1, 2}), el::shape_error);
  CHECK_THROWS_AS((el::fixed<int, 2, 2>{{1, 2}, {3, 4, 5}}), el::shape_error);
  CHECK_THROWS_AS(m.at(2, 0), el::index_error);
}
