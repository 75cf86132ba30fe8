// Conjugate gradients on Poisson's equation, in each form. All make three passes an iteration.
#include "conjugate_gradient.hpp"

#include "solver.hpp"

namespace bench::mpi {
namespace {

using shape_type = std::array<index_t, 2>;
using grid = el::tensor<double, 2>;

template <class Grid>
class whole_gradient : public solver {
 public:
  explicit whole_gradient(const Grid& b) : x_(el::zeros_like(b)), r_(b), p_(b), squared_(el::sum(b * b)) {}

  void iterate() override {
    const double before = squared_.item();
    el::tie(x_, r_, squared_) = poisson::advance(x_, r_, p_, before / poisson::curvature(p_).item());
    p_ = r_ + squared_.item() / before * p_;
  }
  double squares() override {
    if constexpr (std::is_same_v<Grid, grid>) {
      return squares_of(x_);
    } else {
      return squares_of(x_.local());
    }
  }

 private:
  Grid x_, r_, p_;
  el::tensor<double, 0> squared_;
};

template <int... Axes>
std::unique_ptr<solver> make_sharded(const shape_type& shape) {
  auto b = el::mpi::empty<double>(shape, el::axes<Axes...>, MPI_COMM_WORLD);
  fill(b.local(), b.origin()[0]);
  return std::make_unique<whole_gradient<decltype(b)>>(b);
}

double total_of(double own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return own;
}

/// The direction has a ghost row at each end, which stays zero at a wall.
class ghosted_gradient : public solver {
 public:
  double squares() override { return squares_of(x_); }

 protected:
  explicit ghosted_gradient(const shape_type& shape)
      : rows_(shape[0]),
        x_(el::zeros<double>(rows_.length, shape[1])),
        r_(x_),
        p_(el::zeros<double>(rows_.length + 2, shape[1])) {
    fill(r_, rows_.first);
    p_.slice(el::range(1, -1)) = r_;
    squared_ = total_of(squares_of(r_));
  }

  void start_halos(MPI_Request (&requests)[4]) {
    rows_.start_halos(&p_(1, 0), &p_(rows_.length + 1, 0), p_.extent(1) * index_t{sizeof(double)}, requests);
  }

  rows rows_;
  grid x_, r_, p_;
  double squared_ = 0;
};

constexpr auto own_rows = el::fuse([](auto p) {
  return el::compute({p.extent(0) - 2, p.extent(1)}, [&](auto i, auto j) { return p(i + 1, j); });
});
constexpr auto apply_ghosted = el::fuse([](auto p) {
  auto u = el::extend(p, el::constant(0));
  return el::compute({p.extent(0) - 2, p.extent(1)}, [&](auto i, auto j) {
    return 4 * p(i + 1, j) - (p(i, j) + p(i + 2, j) + u(i + 1, j - 1) + u(i + 1, j + 1));
  });
});
constexpr auto curvature_ghosted = el::fuse([](auto p) { return el::sum(own_rows(p) * apply_ghosted(p)); });
constexpr auto advance_ghosted = el::fuse([](auto x, auto r, auto p, auto step) {
  auto new_r = r - step * apply_ghosted(p);
  return el::tuple(x + step * own_rows(p), new_r, el::sum(new_r * new_r));
});

class kernel_gradient : public ghosted_gradient {
 public:
  explicit kernel_gradient(const shape_type& shape) : ghosted_gradient(shape) {}
  void iterate() override {
    MPI_Request requests[4];
    start_halos(requests);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    const double before = squared_;
    el::tie(x_, r_, own_) = advance_ghosted(x_, r_, p_, before / total_of(curvature_ghosted(p_).item()));
    squared_ = total_of(own_.item());
    const auto direction = p_.slice(el::range(1, -1));
    direction = r_ + squared_ / before * direction;
  }

 private:
  el::tensor<double, 0> own_;
};

class loop_gradient : public ghosted_gradient {
 public:
  explicit loop_gradient(const shape_type& shape) : ghosted_gradient(shape) {}
  void iterate() override {
    const index_t last = rows_.length - 1, width = p_.extent(1);
    const auto curvature = [&](index_t i) {
      return sweep(i, [](index_t, double p, double q) { return p * q; });
    };
    MPI_Request requests[4];
    start_halos(requests);
    double own = 0;
    for (index_t i = 1; i < last; ++i) own += curvature(i);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    const double before = squared_, step = before / total_of(own + curvature(0) + curvature(last));
    own = 0;
    for (index_t i = 0; i <= last; ++i) {
      own += sweep(i, [x = &x_(i, 0), r = &r_(i, 0), step](index_t j, double p, double q) {
        x[j] += step * p;
        const double residual = r[j] -= step * q;
        return residual * residual;
      });
    }
    squared_ = total_of(own);
    const double turn = squared_ / before, *const r = r_.data();
    double* const p = &p_(1, 0);
#pragma omp simd
    for (index_t k = 0; k < rows_.length * width; ++k) p[k] = r[k] + turn * p[k];
  }

 private:
  /// The sum over row `i` of `term(j, p, applied p)`.
  template <class Term>
  double sweep(index_t i, Term term) {
    const index_t width = p_.extent(1);
    const double* const p = &p_(i + 1, 0);
    const auto cell = [&](index_t j, double sides) {
      return term(j, p[j], 4 * p[j] - (p[j - width] + p[j + width] + sides));
    };
    double total = cell(0, p[1]) + cell(width - 1, p[width - 2]);
#pragma omp simd reduction(+ : total)
    for (index_t j = 1; j < width - 1; ++j) total += cell(j, p[j - 1] + p[j + 1]);
    return total;
  }
};

}  // namespace

std::unique_ptr<solver> make_conjugate_gradient(form which, const shape_type& shape) {
  switch (which) {
    case form::sharded: return make_sharded<0>(shape);
    case form::sharded_twice: return make_sharded<0, 1>(shape);
    case form::loops: return std::make_unique<loop_gradient>(shape);
    case form::kernels: return std::make_unique<kernel_gradient>(shape);
    default: break;
  }
  auto b = el::empty<double>(shape);
  fill(b, 0);
  return std::make_unique<whole_gradient<grid>>(b);
}

}  // namespace bench::mpi
