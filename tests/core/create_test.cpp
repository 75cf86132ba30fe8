// The functions that make tensors, and borrow.
#include <catch2/catch_test_macros.hpp>

#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <einloom/core/borrow.hpp>
#include <einloom/core/create.hpp>
#include <einloom/core/fixed.hpp>
#include <einloom/core/sequence.hpp>

#include "elements.hpp"

namespace el = einloom;
using el::testing::elements;
using el::testing::numbers;
using ints = std::vector<int>;

TEST_CASE("a shape is listed, braced or an array") {
  const std::size_t rows = 2;
  const int columns = 3;
  CHECK(el::zeros<float>(rows, columns).shape() == numbers(2, 3));
  CHECK(el::ones<float>({rows, columns}).shape() == numbers(2, 3));
  CHECK(el::empty<float, el::host>(std::array<std::size_t, 2>{2, 3}).shape() == numbers(2, 3));
  CHECK(el::zeros<float>({4}).shape() == numbers(4));
  CHECK(el::zeros<float>({0}).shape() == numbers(0));
  CHECK(el::ones<float>().item() == 1);
  CHECK(el::ones<float>({}).item() == 1);
  CHECK(el::full<float>({}, 2).item() == 2);
  STATIC_CHECK(std::is_same_v<decltype(el::zeros(2)), el::tensor<double, 1>>);
}

TEST_CASE("tensors of one value") {
  CHECK(elements(el::zeros<int>(2, 2)) == ints{0, 0, 0, 0});
  CHECK(elements(el::full({2, 1}, 7)) == ints{7, 7});
  CHECK(elements(el::full<float>(2, 0.1)) == std::vector{0.1F, 0.1F});
  CHECK(el::ones<bool>(1)(0));
  CHECK(el::ones<el::float16>(1)(0) == 1);
  CHECK(el::ones<std::complex<double>>(1)(0) == 1.0);
  CHECK(el::full<std::complex<float>>({1}, std::complex<double>(1, 2))(0) == std::complex<float>(1, 2));
  CHECK_THROWS_AS(el::full<std::int8_t>({1}, 128), el::error);
  CHECK_THROWS_AS(el::full<std::uint64_t>({1}, -1), el::error);
  CHECK_THROWS_AS(el::full<std::int64_t>({1}, UINT64_MAX), el::error);

  const el::fixed<int, 1, 2> model;
  CHECK(elements(el::ones_like(model)) == ints{1, 1});
  CHECK(elements(el::full_like(model, 4)) == ints{4, 4});
  CHECK(el::empty_like(model.slice(0)).shape() == numbers(2));
  STATIC_CHECK(std::is_same_v<decltype(el::zeros_like<float>(model)), el::tensor<float, 2>>);
}

TEST_CASE("arange") {
  CHECK(elements(el::arange(3)) == std::vector<std::int64_t>{0, 1, 2});
  CHECK(elements(el::arange<int>(5, -2, -3)) == ints{5, 2, -1});
  CHECK(elements(el::arange(0, 1, 0.25)) == std::vector{0.0, 0.25, 0.5, 0.75});
  CHECK(elements(el::arange<float>(1, 3)) == std::vector{1.0F, 2.0F});
  CHECK(el::arange<el::float16>(4)(3) == 3);
  CHECK(el::arange<std::complex<float>>(4)(3) == 3.0F);
  CHECK(el::arange(1, 1.3, 0.1).size() == 4);
  CHECK(el::arange(-3).size() == 0);
  CHECK(elements(el::arange(1.0, 2.0, HUGE_VAL)) == std::vector{1.0});
  CHECK(elements(el::arange(INT64_MIN, INT64_MAX, INT64_MAX)) ==
        std::vector<std::int64_t>{INT64_MIN, -1, INT64_MAX - 1});
  CHECK_THROWS_AS(el::arange(0, 1, 0), el::error);
  CHECK_THROWS_AS(el::arange(0.0, 1.0, 0.0), el::error);
  CHECK_THROWS_AS(el::arange(std::nan("")), el::shape_error);
  CHECK_THROWS_AS(el::arange(INT64_MIN, INT64_MAX), el::shape_error);
}

TEST_CASE("linspace and eye") {
  CHECK(elements(el::linspace(0, 1, 3)) == std::vector{0.0, 0.5, 1.0});
  CHECK(elements(el::linspace<float>(0, 1, 2, false)) == std::vector{0.0F, 0.5F});
  CHECK(elements(el::linspace(2, 3, 1)) == std::vector{2.0});
  CHECK(elements(el::linspace<int>(-1, 2, 3)) == ints{-1, 0, 2});
  CHECK(el::linspace(0, 1)(49) == 1);
  CHECK(el::linspace(0, 1, 0).size() == 0);
  CHECK_THROWS_AS(el::linspace(0, 1, -1), el::shape_error);
  CHECK_THROWS_AS(el::linspace<std::uint8_t>(0, 256, 2), el::error);

  CHECK(elements(el::eye<int>(2)) == ints{1, 0, 0, 1});
  CHECK(elements(el::eye<int>(2, 3, 1)) == ints{0, 1, 0, 0, 0, 1});
  CHECK(elements(el::eye<int>(3, 2, -2)) == ints{0, 0, 0, 0, 1, 0});
  CHECK(elements(el::eye<int>(1, 1, INT64_MIN)) == ints{0});
}

TEST_CASE("borrowing a pointer") {
  int data[] = {0, 1, 2, 3, 4, 5, 6};
  el::borrow(data + 1, 2, 3)(1, 0) = 9;
  CHECK(data[4] == 9);
  CHECK(el::borrow(data, {2, 3}).strides() == numbers(3, 1));
  CHECK(el::borrow(data, numbers(3, 2)).strides() == numbers(2, 1));
  CHECK(elements(el::borrow(data + 2, {2, 3}, {0, -1})) == ints{2, 1, 0, 2, 1, 0});
  CHECK(elements(el::borrow(data, numbers(2), numbers(3))) == ints{0, 3});
  CHECK(elements(el::borrow(data, numbers(2), {3})) == ints{0, 3});
  CHECK(elements(el::borrow(data, {2}, numbers(3))) == ints{0, 3});
  CHECK(el::borrow(data + 5).item() == 5);

  int* const none = nullptr;
  CHECK(el::borrow(none, 0, 3).size() == 0);
  CHECK_THROWS_AS(el::borrow(none, 1), el::shape_error);
  CHECK_THROWS_AS(el::borrow(data, -1), el::shape_error);
  CHECK_THROWS_AS(el::borrow(data, {3}, {INT64_MAX}), el::shape_error);
}

namespace {

struct like_mdspan {
  int* first;
  static constexpr std::size_t rank() { return 2; }
  int* const& data_handle() const { return first; }
  std::size_t extent(std::size_t axis) const { return axis == 0 ? 2 : 3; }
  std::size_t stride(std::size_t axis) const { return axis == 0 ? 1 : 2; }
};

template <bool RowMajor, bool Vector>
struct like_eigen_block {
  enum { Flags = 0x40, IsRowMajor = RowMajor, IsVectorAtCompileTime = Vector };
  int* first;
  int* data() const { return first; }
  long rows() const { return 2; }
  long cols() const { return Vector ? 1 : 2; }
  long innerStride() const { return Vector ? 2 : 1; }
  long outerStride() const { return 3; }
};

}  // namespace

TEST_CASE("borrowing an object") {
  ints list{0, 1, 2, 3, 4, 5};
  CHECK(el::borrow(list).data() == list.data());
  CHECK(elements(el::borrow(std::span(list).last(2))) == ints{4, 5});
  STATIC_CHECK(std::is_same_v<decltype(el::borrow(std::as_const(list))), el::span<const int, 1>>);

  const int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
  CHECK(el::borrow(grid).shape() == numbers(2, 3));
  CHECK(el::borrow(grid)(1, 0) == 4);
  el::tensor<int, 1> owner{1, 2};
  CHECK(el::borrow(owner).data() == owner.data());

  CHECK(elements(el::borrow(like_mdspan{list.data()})) == ints{0, 2, 4, 1, 3, 5});
  CHECK(elements(el::borrow(like_eigen_block<false, false>{list.data()})) == ints{0, 3, 1, 4});
  CHECK(elements(el::borrow(like_eigen_block<true, false>{list.data()})) == ints{0, 1, 3, 4});
  CHECK(elements(el::borrow(like_eigen_block<false, true>{list.data()})) == ints{0, 2});
}
