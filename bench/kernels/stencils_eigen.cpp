// The stencil rows in Eigen: a row at a time, with each intermediate value in a ring of line buffers.
#include <algorithm>
#include <array>
#include <cstdlib>

#include <Eigen/Core>

#include "harness/kernel.hpp"
#include "rows/constants.hpp"

namespace bench {
namespace {

template <class T = float>
using line = Eigen::Array<T, 1, Eigen::Dynamic>;

template <class T>
Eigen::Map<line<T>> map(T* first, index count) {
  return {first, count};
}

/// The rows of an operand. All its axes but the last number them.
template <class T = float>
struct rows_of {
  T* data;
  index count, width;

  rows_of(const arguments& a, int operand)
      : data(a.data<T>(operand)),
        count(a.operands[operand].size() / a.operands[operand].shape.back()),
        width(a.operands[operand].shape.back()) {}

  T* operator[](index i) const { return data + i * width; }
  T* nearest(index i) const { return (*this)[std::clamp<index>(i, 0, count - 1)]; }
  Eigen::Map<line<T>> row(index i) const { return {(*this)[i], width}; }
};

/// The last `Count` rows of a value. Each is aligned, and has a margin on both sides.
template <int Count>
class ring {
 public:
  explicit ring(index width)
      : pitch_((width + 15) / 16 * 16 + 2 * margin), values_(line<>::Zero(Count * pitch_)) {}
  float* operator[](index i) { return values_.data() + (i + 4 * Count) % Count * pitch_ + margin; }

 private:
  static constexpr index margin = 16;
  index pitch_;
  line<> values_;
};

void repeat_edges(float* row, index width, int count) {
  std::fill_n(row - count, count, row[0]);
  std::fill_n(row + width, count, row[width - 1]);
}

auto sum_of_three(float* row, index n) { return map(row, n) + map(row + 1, n) + map(row + 2, n); }

void blur(const arguments& a) {
  const rows_of x(a, 0), y(a, 1);
  const index n = y.width;
  split(y.count, a.threads, [&](index first, index count) {
    ring<3> across(n);
    for (index i = first - 2; i < first + count; ++i) {
      map(across[i + 2], n) = sum_of_three(x[i + 2], n) / 3.0F;
      if (i >= first) y.row(i) = (map(across[i], n) + map(across[i + 1], n) + map(across[i + 2], n)) / 3.0F;
    }
  });
}

/// Works down the planes in bands of `Band` rows, so that three planes of a band stay in cache.
template <bool Edges, index Band>
void heat(const arguments& a) {
  constexpr index margin = Edges ? 0 : 1;
  const rows_of u(a, 0), y(a, 1);
  const index planes = a.extent(0, 0), height = a.extent(0, 1), n = u.width - 2;
  const auto step = [](auto centre, auto around) { return centre + diffusion * (around - 6.0F * centre); };
  split(planes - 2 * margin, a.threads, [&](index first, index count) {
    for (index band = margin; band < height - margin; band += Band) {
      for (index i = first + margin; i < first + count + margin; ++i) {
        for (index j = band; j < std::min(band + Band, height - margin); ++j) {
          float* c = u[i * height + j];
          float *below = i > 0 ? c - height * u.width : c, *above = i + 1 < planes ? c + height * u.width : c;
          float *before = j > 0 ? c - u.width : c, *after = j + 1 < height ? c + u.width : c;
          float* result = y[(i - margin) * a.extent(1, 1) + j - margin];
          map(result + 1 - margin, n) =
              step(map(c + 1, n), map(below + 1, n) + map(above + 1, n) + map(before + 1, n) +
                                      map(after + 1, n) + map(c, n) + map(c + 2, n));
          if constexpr (Edges) {
            result[0] = step(c[0], below[0] + above[0] + before[0] + after[0] + c[0] + c[1]);
            const index k = n + 1;
            result[k] = step(c[k], below[k] + above[k] + before[k] + after[k] + c[k - 1] + c[k]);
          }
        }
      }
    }
  });
}

void harris(const arguments& a) {
  const rows_of x(a, 0), y(a, 1);
  const index n = y.width, m = n + 2;
  split(y.count, a.threads, [&](index first, index count) {
    ring<3> dx(m), dy(m), sums(m);
    for (index i = first - 2; i < first + count; ++i) {
      const auto at = [&](index down, index right) { return map(x[i + 2 + down] + right, m); };
      map(dx[i + 2], m) = (at(0, 2) - at(0, 0)) + 2.0F * (at(1, 2) - at(1, 0)) + (at(2, 2) - at(2, 0));
      map(dy[i + 2], m) = (at(2, 0) - at(0, 0)) + 2.0F * (at(2, 1) - at(0, 1)) + (at(2, 2) - at(0, 2));
      if (i < first) continue;
      const auto down = [&](ring<3>& p, ring<3>& q) {
        return map(p[0], m) * map(q[0], m) + map(p[1], m) * map(q[1], m) + map(p[2], m) * map(q[2], m);
      };
      map(sums[0], m) = down(dx, dx);
      map(sums[1], m) = down(dy, dy);
      map(sums[2], m) = down(dx, dy);
      const auto xx = sum_of_three(sums[0], n), yy = sum_of_three(sums[1], n), xy = sum_of_three(sums[2], n);
      y.row(i) = xx * yy - xy.square() - harris_k * (xx + yy).square();
    }
  });
}

auto seven_taps(auto at) {
  return gaussian[0] * at(0) + gaussian[1] * (at(-1) + at(1)) + gaussian[2] * (at(-2) + at(2)) +
         gaussian[3] * (at(-3) + at(3));
}

void unsharp(const arguments& a) {
  const rows_of x(a, 0), y(a, 1);
  const index n = y.width;
  split(y.count, a.threads, [&](index first, index count) {
    ring<1> down(n);
    for (index i = first; i < first + count; ++i) {
      map(down[0], n) = seven_taps([&](int d) { return map(x.nearest(i + d), n); });
      repeat_edges(down[0], n, 3);
      y.row(i) = x.row(i) + sharpening * (x.row(i) - seven_taps([&](int d) { return map(down[0] + d, n); }));
    }
  });
}

/// Three passes. The Laplacian is computed in two of them, which is faster than storing it.
void conjugate_gradient(const arguments& a) {
  const rows_of x(a, 0), r(a, 1), p(a, 2), new_x(a, 4), new_r(a, 5), new_p(a, 6);
  const index n = p.width;
  line<> zeros = line<>::Zero(n), totals(p.count);
  const auto sum_with_laplacian = [&](auto row_total) {
    split(p.count, a.threads, [&](index first, index count) {
      line<> q(n);
      for (index i = first; i < first + count; ++i) {
        float *c = p[i], *up = i > 0 ? p[i - 1] : zeros.data(),
              *down = i + 1 < p.count ? p[i + 1] : zeros.data();
        q.segment(1, n - 2) = 4.0F * map(c + 1, n - 2) -
                              (map(up + 1, n - 2) + map(down + 1, n - 2) + map(c, n - 2) + map(c + 2, n - 2));
        q[0] = 4 * c[0] - (up[0] + down[0] + c[1]);
        q[n - 1] = 4 * c[n - 1] - (up[n - 1] + down[n - 1] + c[n - 2]);
        totals[i] = row_total(i, q);
      }
    });
    return totals.sum();
  };
  const float norm = *a.data(3);
  const float step =
      norm / sum_with_laplacian([&](index i, const line<>& q) { return (p.row(i) * q).sum(); });
  const float new_norm = *a.data(7) = sum_with_laplacian([&](index i, const line<>& q) {
    new_x.row(i) = x.row(i) + step * p.row(i);
    new_r.row(i) = r.row(i) - step * q;
    return new_r.row(i).square().sum();
  });
  for_each(p.count, a, [&](index i) { new_p.row(i) = new_r.row(i) + new_norm / norm * p.row(i); });
}

/// Pulls a row of each plane into a line buffer, as the planes are a power of two apart and would evict each
/// other.
void lattice_boltzmann(const arguments& a) {
  using namespace lattice;
  const rows_of cells(a, 0), result(a, 1);
  const index height = a.extent(0, 1), n = cells.width;
  split(height, a.threads, [&](index first, index count) {
    ring<9> pulled(n);
    line<> density(n), ux(n), uy(n), rest(n);
    const auto f = [&](int q) { return map(pulled[q] - step_x[q], n); };
    for (index i = first; i < first + count; ++i) {
      for (int q = 0; q < 9; ++q) {
        map(pulled[q], n) = cells.row(q * height + (i - step_y[q] + height) % height);
        pulled[q][-1] = pulled[q][n - 1];
        pulled[q][n] = pulled[q][0];
      }
      density = f(0) + f(1) + f(2) + f(3) + f(4) + f(5) + f(6) + f(7) + f(8);
      ux = (f(1) + f(5) + f(8) - f(3) - f(6) - f(7)) / density;
      uy = (f(2) + f(5) + f(6) - f(4) - f(7) - f(8)) / density;
      rest = 1.0F - 1.5F * (ux.square() + uy.square());
      const auto relax = [&](int q, const auto& shape) {
        result.row(q * height + i) = f(q) + relaxation * (weight[q] * density * shape - f(q));
      };
      const auto moving = [&](int q, const auto& along) { relax(q, rest + along * (3.0F + 4.5F * along)); };
      relax(0, rest);
      moving(1, ux), moving(2, uy), moving(3, -ux), moving(4, -uy);
      moving(5, ux + uy), moving(6, uy - ux), moving(7, -(ux + uy)), moving(8, ux - uy);
    }
  });
}

void jacobi(const arguments& a) {
  const rows_of<double> u(a, 0), y(a, 1);
  const index n = y.width;
  for_each(y.count, a, [&](index i) {
    y.row(i) = 0.25 * (map(u[i] + 1, n) + map(u[i + 2] + 1, n) + map(u[i + 1], n) + map(u[i + 1] + 2, n));
  });
}

/// Eigen does not vectorise a stride of 2, but the compiler does these two loops.
void halve_row(const float* __restrict fine, float* __restrict coarse, index count) {
  for (index j = 0; j < count; ++j)
    coarse[j] = 0.125F * (fine[2 * j - 1] + 3 * (fine[2 * j] + fine[2 * j + 1]) + fine[2 * j + 2]);
}

void interpolate_row(const float* __restrict coarse, float* __restrict fine, index count) {
  for (index j = 0; j < count; ++j) {
    fine[2 * j] = 0.75F * coarse[j] + 0.25F * coarse[j - 1];
    fine[2 * j + 1] = 0.75F * coarse[j] + 0.25F * coarse[j + 1];
  }
}

void pyramid(const arguments& a) {
  const rows_of x(a, 0), y(a, 1);
  const index n = y.width, half = y.count / 2;
  split(half, a.threads, [&](index first, index count) {
    ring<1> squat(n), coarse(n / 2);
    ring<3> wide(n);
    for (index i = first - 2; i < first + count; ++i) {
      const auto fine = [&](int d) {
        return map(x.nearest(2 * std::clamp<index>(i + 1, 0, half - 1) + d), n);
      };
      map(squat[0], n) = 0.125F * (fine(-1) + 3.0F * (fine(0) + fine(1)) + fine(2));
      repeat_edges(squat[0], n, 1);
      halve_row(squat[0], coarse[0], n / 2);
      repeat_edges(coarse[0], n / 2, 1);
      interpolate_row(coarse[0], wide[i + 1], n / 2);
      if (i < first) continue;
      y.row(2 * i) = x.row(2 * i) - (0.75F * map(wide[i], n) + 0.25F * map(wide[i - 1], n));
      y.row(2 * i + 1) = x.row(2 * i + 1) - (0.75F * map(wide[i], n) + 0.25F * map(wide[i + 1], n));
    }
  });
}

/// `flatten`, because the compiler would not inline all of so long an expression.
[[gnu::flatten]] void convolve_row(float* result, index n, const std::array<float*, 5>& rows,
                                   const float* weights) {
  const auto taps = [&](std::size_t u) {
    const auto tap = [&](std::size_t v) { return weights[5 * u + v] * map(rows[u] + v - 2, n); };
    return tap(0) + tap(1) + tap(2) + tap(3) + tap(4);
  };
  map(result, n) = taps(0) + taps(1) + taps(2) + taps(3) + taps(4);
}

void convolution(const arguments& a) {
  const rows_of x(a, 0), y(a, 2);
  const index n = y.width;
  split(y.count, a.threads, [&](index first, index count) {
    ring<5> padded(n);
    for (index i = first - 4; i < first + count; ++i) {
      float* row = padded[i + 2];
      map(row, n) = x.row(x.count - 1 - std::abs(x.count - 1 - std::abs(i + 2)));
      for (const index d : {1, 2}) row[-d] = row[d], row[n - 1 + d] = row[n - 1 - d];
      if (i >= first)
        convolve_row(y[i], n, {padded[i - 2], padded[i - 1], padded[i], padded[i + 1], row}, a.data(1));
    }
  });
}

const registration kernels("eigen", {
                                        {"blur", blur},
                                        {"heat_3d", heat<false, 64>},
                                        {"heat_3d", heat<false, 1024>},
                                        {"harris", harris},
                                        {"unsharp", unsharp},
                                        {"conjugate_gradient", conjugate_gradient},
                                        {"lattice_boltzmann", lattice_boltzmann},
                                        {"heat_edge", heat<true, 64>},
                                        {"heat_edge", heat<true, 1024>},
                                        {"jacobi", jacobi},
                                        {"pyramid", pyramid},
                                        {"convolution", convolution},
                                    });

}  // namespace
}  // namespace bench
