// Spans, `fixed` values and fused functions inside a user's own kernels.
#include <cmath>
#include <complex>

#include <einloom/nn/activation.hpp>
#include <einloom/nn/normalize.hpp>

#include "cuda/cases.hpp"
#include "cuda/cases/device_spans.hpp"

using namespace einloom::cases;

namespace user {

template <class T, std::size_t Rank>
using span = el::span<T, Rank, el::device>;
using vector3 = el::fixed<float, 3>;

template <class Weight, class Bias>
struct layer {
  Weight weight;
  Bias bias;
};

struct cube_body {
  EINLOOM_HD float operator()(float x) const { return x * x * x; }
};

constexpr auto cube = el::elementwise<"cube">(cube_body{});
constexpr auto swell = el::fuse([](auto x, auto rate) { return el::exp(x * rate) + cube(x); });
constexpr auto waves = el::fuse([](auto x) { return el::tuple(el::sin(x), el::cos(x)); });
constexpr auto dot = el::fuse([](auto a, auto b) { return el::sum(a * b); });
constexpr auto cross = el::fuse([](auto a, auto b) {
  return el::stack(el::tuple(a(1) * b(2) - a(2) * b(1), a(2) * b(0) - a(0) * b(2), a(0) * b(1) - a(1) * b(0)),
                   el::axis<0>);
});
constexpr auto classify = el::fuse([](auto p, auto x) {
  const auto scores = el::matmul(p.weight, x) + p.bias;
  return el::tuple(el::nn::softmax(scores), el::argmax(scores), el::var(scores));
});
constexpr auto shifted = el::fuse(
    [](auto a, auto by) { return el::compute({2}, [&](auto i) { return a(i + by) * (by + 100); }); });

template <class T>
struct operands {
  span<T, 2> out;
  span<const T, 2> in;
};

__device__ inline el::index_t thread_number() { return el::index_t{blockIdx.x} * blockDim.x + threadIdx.x; }

template <class T>
__global__ void on_scalars(operands<T> given) {
  const auto [out, in] = given;
  const el::index_t i = thread_number();
  if (i >= in.extent(0)) return;
  out(i, 0) = decltype(swell){}(in(i, 0), 2.0F);
  float y = decltype(el::nn::gelu){}(in.at(i, -1));
  y += 2.0F * decltype(el::nn::relu){}(y)-1.0F;
  out(i, 1) = y;
  el::tie(out(i, 2), out(i, 3)) = decltype(waves){}(in(i, 1));
  const auto [sine, cosine] = decltype(waves){}(in(i, 0));
  out(i, 4) = sine;
  out(i, 5) = cosine;
}

__global__ void on_vectors(operands<float> given) {
  const auto [out, in] = given;
  const el::index_t i = thread_number();
  if (i >= in.extent(0)) return;
  const vector3 a{in(i, 0), in(i, 1), in(i, 2)}, b{in(i, 3), in(i, 4), in(i, 5)};
  vector3 normal = decltype(cross){}(a, b), shares;
  normal = normal * decltype(dot){}(a, b);
  std::int64_t best = 0;
  const layer<el::fixed<float, 3, 3>, vector3> weights{{{1, 2, 0}, {0, -1, 3}, {2, 0, 1}}, b};
  el::tie(shares, best, out(i, 7)) = decltype(classify){}(weights, a);
  const el::fixed<float, 2, 3> twice = shares;
  for (int k = 0; k < 3; ++k) out(i, k) = normal(k);
  for (int k = 0; k < 3; ++k) out(i, 3 + k) = twice(1, k);
  out(i, 6) = static_cast<float>(best);
}

template <class T>
void launch(void (*kernel)(operands<T>), span<T, 2> out, span<const T, 2> in) {
  el::detail::gpu::launch(kernel, {(in.extent(0) + 31) / 32, 32}, el::detail::gpu::current_stream(),
                          operands<T>{out, in});
}

template <class T>
void check_scalars(double allowed) {
  const auto whole = random_tensor<T>(1, {2, 140}, -1.5, 1.5);
  const auto in = el::transpose(whole).slice(el::range(el::_, el::_, -2));
  auto out = el::empty<T, el::device>(70, 6);
  launch<T>(on_scalars<T>, out, in);
  const std::vector<double> x = doubles_of(in);
  std::vector<double> wanted;
  for (std::size_t i = 0; i < x.size(); i += 2) {
    const double a = x[i], b = x[i + 1], gelu = b * (1 + std::erf(b / std::sqrt(2.0))) / 2;
    wanted.insert(wanted.end(), {std::exp(2 * a) + a * a * a, gelu + 2 * std::fmax(gelu, 0) - 1, std::sin(b),
                                 std::cos(b), std::sin(a), std::cos(a)});
  }
  CHECK(close(out, wanted, allowed));
}

/// The path that only a device takes by itself.
template <class Destination, class Expression>
Destination as_in_a_kernel(const Expression& e) {
  Destination result;
  el::detail::evaluate_in_kernel(e, std::index_sequence<0>{}, result);
  return result;
}

}  // namespace user

using namespace user;

CASE("a kernel calls fused functions on scalars") {
  check_scalars<float>(1e-5);
  check_scalars<el::float16>(2e-3);
}

CASE("a kernel calls fused functions on fixed values") {
  const auto in = random_tensor<float>(2, {45, 6});
  auto out = el::empty<float, el::device>(45, 8);
  user::launch<float>(on_vectors, out, in);
  const std::vector<double> x = doubles_of(in);
  std::vector<double> wanted;
  for (std::size_t i = 0; i < x.size(); i += 6) {
    const double *const a = &x[i], *const b = a + 3;
    const double product = a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    const double scores[] = {a[0] + 2 * a[1] + b[0], 3 * a[2] - a[1] + b[1], 2 * a[0] + a[2] + b[2]};
    double total = 0, mean = 0, squares = 0;
    int best = 0;
    for (int k = 0; k < 3; ++k) {
      wanted.push_back(product * (a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3]));
      total += std::exp(scores[k]);
      mean += scores[k] / 3;
      squares += scores[k] * scores[k] / 3;
      if (scores[k] > scores[best]) best = k;
    }
    for (const double score : scores) wanted.push_back(std::exp(score) / total);
    wanted.insert(wanted.end(), {static_cast<double>(best), squares - mean * mean});
  }
  CHECK(close(out, wanted, 1e-5));
}

CASE("nvcc can count the kernels of a fused lambda, however often it is asked") {
  const el::cuda::tensor<float, 1> x{1, 2};
  static_assert(el::kernel_count<decltype(swell(x, 2) + x), el::cuda::gpu> == 1);
  CHECK(el::kernel_count<decltype(swell(x, 2) + x), el::cuda::gpu> == 1);
  CHECK(el::temporary_count<decltype(waves(x)), el::cuda::gpu> == 0);
}

CASE("a kernel checks integers and broadcasts as the host does") {
  using bytes = el::fixed<std::int8_t, 2>;
  const el::fixed<std::int8_t, 40> ones = el::fixed<std::int8_t>(1) + 0;
  const el::fixed<std::int8_t, 3> a{1, 0, -1};
  CHECK(close(as_in_a_kernel<bytes>(shifted(a, 0)), {100, 0}));
  CHECK(close(as_in_a_kernel<el::fixed<std::int8_t, 2, 2>>(shifted(a, 1)), {0, -101, 0, -101}));
  CHECK(close(as_in_a_kernel<bytes>(shifted(ones, 27)), {127, 127}));
  CHECK(throws<el::error>("out of range", [&] { as_in_a_kernel<bytes>(shifted(ones, 28)); }));
  CHECK(throws<el::error>("out of range", [&] { as_in_a_kernel<bytes>(shifted(a, 2)); }));
  CHECK(throws<el::error>("out of range", [&] { as_in_a_kernel<bytes>(shifted(a, -1)); }));
  const el::fixed<float, 2, 1> column{{1}, {2}};
  CHECK(close(as_in_a_kernel<el::fixed<float, 2, 3>>(column * 2), {2, 2, 2, 4, 4, 4}));
}
