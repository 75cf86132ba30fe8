// The one-stage stencils and the blur in xtensor with xsimd, a row at a time so that it uses SIMD.
#include <array>
#include <vector>

#include <xtensor/containers/xadapt.hpp>
#include <xtensor/core/xmath.hpp>
#include <xtensor/core/xnoalias.hpp>

#include "harness/kernel.hpp"
#include "rows/constants.hpp"

namespace bench {
namespace {

template <class T>
auto line(T* first, index count) {
  const auto size = static_cast<std::size_t>(count);
  return xt::adapt(+first, size, xt::no_ownership(), std::array{size});
}

void blur(const arguments& a) {
  const index n = a.extent(1, 1);
  split(a.extent(1, 0), a.threads, [&](index first, index count) {
    std::vector<float> ring(static_cast<std::size_t>(3 * n));
    const auto across = [&](index i) { return line(ring.data() + i % 3 * n, n); };
    for (index i = first - 2; i < first + count; ++i) {
      float* x = a.data(0) + (i + 2) * (n + 2);
      xt::noalias(across(i + 2)) = (line(x, n) + line(x + 1, n) + line(x + 2, n)) / 3.0F;
      if (i >= first)
        xt::noalias(line(a.data(1) + i * n, n)) = (across(i) + across(i + 1) + across(i + 2)) / 3.0F;
    }
  });
}

void heat_3d(const arguments& a) {
  const index rows = a.extent(1, 1), n = a.extent(1, 2), width = n + 2, plane = (rows + 2) * width;
  for_each(a.extent(1, 0) * rows, a, [&](index row) {
    float* centre = a.data(0) + (row / rows + 1) * plane + (row % rows + 1) * width + 1;
    const auto u = [&](index offset) { return line(centre + offset, n); };
    xt::noalias(line(a.data(1) + row * n, n)) =
        u(0) + diffusion * (u(-plane) + u(plane) + u(-width) + u(width) + u(-1) + u(1) - 6.0F * u(0));
  });
}

void jacobi(const arguments& a) {
  const index n = a.extent(1, 1), width = n + 2;
  for_each(a.extent(1, 0), a, [&](index i) {
    const auto u = [&](index offset) { return line(a.data<double>(0) + (i + 1) * width + 1 + offset, n); };
    xt::noalias(line(a.data<double>(1) + i * n, n)) = 0.25 * (u(-width) + u(width) + u(-1) + u(1));
  });
}

const registration kernels("xtensor", {{"blur", blur}, {"heat_3d", heat_3d}, {"jacobi", jacobi}});

}  // namespace
}  // namespace bench
