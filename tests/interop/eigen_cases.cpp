// Eigen in both directions, against Eigen's own indexing.
#include <einloom/eigen.hpp>

#include <catch2/catch_test_macros.hpp>

#include <complex>
#include <numeric>
#include <utility>

namespace el = einloom;
using Eigen::Index;
using Eigen::MatrixXd;
using el::_;
using el::range;
using row_major = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

namespace {

/// Whether both have one shape, one start and the same values.
template <class X, class Object>
bool coincide(const X& x, const Object& object) {
  const Eigen::internal::evaluator<Object> reader(object);
  if (x.size() != object.size() || (X::rank == 2 && x.extent(0) != object.rows())) return false;
  auto at = x.begin();
  for (Index i = 0; i < object.rows(); ++i) {
    for (Index j = 0; j < object.cols(); ++j) {
      if (*at++ != reader.coeff(i, j)) return false;
    }
  }
  return x.size() == 0 || x.data() == object.data();
}

template <class Object>
bool is_borrowed(Object&& object) {
  return coincide(el::borrow(std::forward<Object>(object)), object);
}

template <class Matrix>
void check_parts() {
  Matrix m(4, 5);
  std::iota(m.data(), m.data() + 20, 0.0);
  CHECK(is_borrowed(m));
  CHECK(is_borrowed(m.transpose()));
  CHECK(is_borrowed(m.block(1, 2, 3, 2)));
  CHECK(is_borrowed(m.block(1, 2, 3, 2).transpose().array()));
  CHECK(is_borrowed(m.row(2)));
  CHECK(is_borrowed(m.col(3)));
  CHECK(is_borrowed(m.diagonal(1)));
  CHECK(is_borrowed(m.middleRows(1, 0)));
  CHECK(is_borrowed(m.template reshaped<Eigen::AutoOrder>(2, 10)));
  const Eigen::Ref<const Matrix> ref = m.rightCols(2);
  CHECK(is_borrowed(ref));
  el::borrow(m.transpose())(4, 1) = -1;
  CHECK(m(1, 4) == -1);
}

using el::detail::owns_nothing;
static_assert(owns_nothing<Eigen::Map<MatrixXd>>() && owns_nothing<Eigen::Block<const MatrixXd>>());
static_assert(!owns_nothing<Eigen::ArrayXXf>() && !owns_nothing<Eigen::Ref<const MatrixXd>>());
static_assert(!owns_nothing<Eigen::Matrix<double, 2, 2, Eigen::DontAlign>>());
static_assert(!el::detail::eigen_like<decltype(MatrixXd()(2, Eigen::seq(1, 6, 3)).transpose())>);
static_assert(!el::detail::eigen_like<decltype((MatrixXd() + MatrixXd()).transpose())>);
static_assert(
    std::is_same_v<decltype(el::borrow(std::declval<const MatrixXd&>().col(0))), el::span<const double, 1>>);

el::tensor<double, 2> counting(Index height, Index width) {
  auto x = el::empty<double>(height, width);
  std::iota(x.begin(), x.end(), 1.0);
  return x;
}

}  // namespace

TEST_CASE("borrowing from Eigen") {
  check_parts<MatrixXd>();
  check_parts<row_major>();

  Eigen::Array<std::complex<float>, 2, 3> small;
  std::iota(small.data(), small.data() + 6, 0.0F);
  CHECK(is_borrowed(small));

  double data[24];
  std::iota(data, data + 24, 0.0);
  using stride = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  CHECK(is_borrowed(Eigen::Map<MatrixXd, 0, stride>(data + 4, 3, 2, stride(9, -2))));
  CHECK(is_borrowed(Eigen::Map<const Eigen::RowVectorXd, 0, Eigen::InnerStride<3>>(data, 4)));
}

TEST_CASE("adopting from Eigen") {
  MatrixXd m(2, 3);
  std::iota(m.data(), m.data() + 6, 0.0);
  const double* const first = m.data();
  const el::view<double, 2> kept = el::adopt(std::move(m));
  CHECK(kept.data() == first);
  CHECK(kept(0, 2) == 4);
  CHECK(el::adopt(Eigen::Vector3d(1, 2, 3))(2) == 3);
}

TEST_CASE("maps of any strides") {
  auto x = counting(4, 6);
  const auto all = el::borrow(x);
  CHECK(coincide(x, el::as_eigen(std::as_const(x))));
  for (const int down : {1, 3, 9, -1}) {
    for (const int across : {1, 2, -1, -4}) {
      const auto part = all.slice(range(_, _, down), range(_, _, across));
      CHECK(coincide(part, el::as_eigen(part)));
      CHECK(el::as_eigen(part).sum() == std::accumulate(part.begin(), part.end(), 0.0));
    }
    const auto column = all.slice(range(_, _, down), 2);
    CHECK(coincide(column, el::as_eigen(column)));
  }
  el::as_eigen(all.slice(_, 1)).setZero();
  CHECK((x(3, 0) == 19 && x(3, 1) == 0));
  CHECK(el::as_eigen(all.slice(range(0, 0))).cols() == 6);
  CHECK(el::as_eigen(all.slice(1, el::newaxis))(0, 2) == 9);
  CHECK_THROWS_AS(el::as_eigen(el::borrow(x.data(), {2, 3}, {0, 1})), el::shape_error);

  const el::fixed<double, 2, 3> wide{{1, 2, 3}, {4, 5, 6}};
  el::fixed<double, 2, 1> tall{{1}, {2}};
  STATIC_CHECK(decltype(el::as_eigen(wide))::ColsAtCompileTime == 3);
  CHECK(coincide(wide, el::as_eigen(wide)));
  CHECK(coincide(tall, el::as_eigen(tall)));
}

TEST_CASE("maps of a named type bind to a Ref") {
  auto x = counting(4, 6);
  const auto block = el::borrow(x).slice(range(1, 3), range(2, 5));
  auto map = el::as_eigen<row_major>(block);
  CHECK(coincide(block, Eigen::Ref<row_major>(map)));
  const auto turned = el::borrow(x.data(), {6, 4}, {1, 6});
  CHECK(coincide(turned, Eigen::Ref<const MatrixXd>(el::as_eigen<MatrixXd>(turned))));
  CHECK(el::as_eigen<Eigen::Array3d>(block.slice(1))(2) == 17);

  CHECK_THROWS_AS(el::as_eigen<MatrixXd>(x), el::shape_error);
  CHECK_THROWS_AS(el::as_eigen<Eigen::Array3d>(turned.slice(_, 0)), el::shape_error);
  CHECK_THROWS_AS(el::as_eigen<Eigen::VectorXd>(block.slice(_, 0)), el::shape_error);
}
