// Decompositions, solves and FFTs from LAPACK and Eigen, on einloom's memory and inside fused functions.
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <iostream>
#include <numbers>
#include <stdexcept>
#include <vector>

#include <Eigen/Cholesky>
#include <unsupported/Eigen/FFT>

#include <einloom/eigen.hpp>
#include <einloom/einloom.hpp>

namespace el = einloom;
using el::index_t;

// LAPACK's Fortran symbols. The last arguments are the lengths of the strings.
extern "C" {
void dgetrf_(const int* rows, const int* columns, double* a, const int* stride, int* pivots, int* info);
void dgetrs_(const char* transpose, const int* n, const int* count, const double* a, const int* a_stride,
             const int* pivots, double* b, const int* b_stride, int* info, std::size_t);
void dsyev_(const char* job, const char* triangle, const int* n, double* a, const int* stride, double* values,
            double* work, const int* work_size, int* info, std::size_t, std::size_t);
}

namespace {

using matrix = el::tensor<double, 2>;
using vector = el::tensor<double, 1>;

/// Solves `a x = b` in the memory of its arguments. LAPACK is column-major, so it sees the transpose of `a`.
vector solve(matrix a, vector b) {
  if (a.extent(0) != b.size() || a.extent(1) != b.size()) throw el::shape_error("solve: the shapes differ");
  if (b.size() == 0) return b;
  const int n = static_cast<int>(b.size()), count = 1;
  std::vector<int> pivots(static_cast<std::size_t>(n));
  int info = 0;
  dgetrf_(&n, &n, a.data(), &n, pivots.data(), &info);
  if (info != 0) throw std::domain_error("solve: the matrix is singular");
  dgetrs_("T", &n, &count, a.data(), &n, pivots.data(), b.data(), &n, &info, 1);
  return b;
}

/// The eigenvalues of a symmetric matrix, ascending, and its eigenvectors as rows. A result is row-major, so
/// LAPACK can work in it.
constexpr auto eigh = el::opaque<"dsyev">(
    [](el::span<double, 1> values, el::span<double, 2> vectors, el::span<const double, 2> a) {
      if (a.extent(0) != a.extent(1)) throw el::shape_error("eigh: the matrix is not square");
      if (values.size() == 0) return;
      el::assign(vectors, a);
      const int n = static_cast<int>(values.size()), work_size = 3 * n;
      auto work = el::empty<double>(work_size);
      int info = 0;
      dsyev_("V", "L", &n, vectors.data(), &n, values.data(), work.data(), &work_size, &info, 1, 1);
      if (info != 0) throw std::domain_error("eigh: no convergence");
    },
    [](auto a) { return el::tuple(a[0], el::tuple(a[0], a[0])); });

/// Eigen reads the operands where they lie, with any strides, and writes straight into the result.
constexpr auto solve_positive = el::opaque<"cholesky">(
    [](el::span<double, 1> x, el::span<const double, 2> a, el::span<const double, 1> b) {
      if (a.extent(0) != b.size() || a.extent(1) != b.size()) throw el::shape_error("the shapes differ");
      const Eigen::LLT<Eigen::MatrixXd> factors(el::as_eigen(a));
      if (factors.info() != Eigen::Success) throw std::domain_error("the matrix is not positive definite");
      el::as_eigen<Eigen::VectorXd>(x) = factors.solve(el::as_eigen(b));
    },
    [](auto a) { return a[1]; });

constexpr auto fft = el::opaque<"fft">(
    [](el::span<std::complex<double>, 1> out, el::span<const double, 1> in) {
      // Eigen's FFT needs two elements.
      if (in.size() == 1) out(0) = in(0);
      if (in.size() > 1) Eigen::FFT<double>().fwd(out.data(), in.data(), in.size());
    },
    [](auto x) { return x.shape(); }, el::row_major_operands);

/// The variances of the rows of `x` along their principal directions, and those directions.
constexpr auto principal_axes = el::fuse([](auto x) {
  auto centred = x - el::mean(x, el::axis<0>);
  return eigh(el::matmul(el::transpose(centred), centred) / x.extent(0));
});

constexpr auto least_squares = el::fuse(
    [](auto x, auto y) { return solve_positive(el::matmul(el::transpose(x), x), el::matmul(y, x)); });

constexpr auto amplitudes = el::fuse([](auto x) { return 2 * el::abs(fft(x)) / x.size(); });

/// Prints `found`, and says whether it is `wanted`.
bool report(const char* name, el::span<const double, 1> found, const std::vector<double>& wanted) {
  std::cout << name << ": " << found << '\n';
  return std::equal(found.begin(), found.end(), wanted.begin(), wanted.end(),
                    [](double a, double b) { return std::abs(a - b) < 1e-9; });
}

}  // namespace

int main() {
  bool right = report("LU solve", solve({{2, 1, 0}, {0, 3, 1}, {4, 0, 1}}, {4, 9, 7}), {1, 2, 3});

  // An ellipse about (1, 2), with a radius of 4 along (0.6, 0.8) and of 2 across that.
  const index_t count = 64;
  auto points = el::empty<double>(count, 2);
  auto heights = el::empty<double>(count);
  for (index_t i = 0; i < count; ++i) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / count;
    const double along = 4 * std::cos(angle), across = 2 * std::sin(angle);
    points(i, 0) = 1 + 0.6 * along - 0.8 * across;
    points(i, 1) = 2 + 0.8 * along + 0.6 * across;
    heights(i) = 5 * points(i, 0) - 7 * points(i, 1);
  }

  auto [variances, directions] = el::eval(principal_axes(points));
  right &= report("principal variances", variances, {2, 8});
  const double sign = directions(1, 0) < 0 ? -1 : 1;
  right &= report("main direction", directions.slice(1), {0.6 * sign, 0.8 * sign});

  right &= report("fitted plane", el::eval(least_squares(points, heights)), {5, -7});

  const vector spectrum = amplitudes(points.slice(el::_, 0));
  right &= report("first amplitudes", spectrum.slice(el::range(0, 3)), {2, std::hypot(2.4, 1.6), 0});
  return right ? 0 : 1;
}
