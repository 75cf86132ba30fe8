// Each kind of kernel as a part of a subprogram.
#include <complex>
#include <cstdint>

#include <einloom/nn.hpp>

#include "cuda/cases.hpp"

using namespace einloom::cases;
using el::index_t;

namespace {

template <class Expression>
outcome is_one_launch(const Expression& e, tolerance allowed) {
  decltype(el::eval(e)) y;
  const outcome launched = launches_of([&] { y = e; }).are({"subprogram"});
  return launched ? matches(y, e, allowed) : launched;
}

constexpr auto two_layers = el::fuse([](auto x, auto w) {
  auto hidden = el::matmul(x, w);
  return el::matmul(hidden * hidden, w);
});

/// With few rows and with many.
template <class T>
void check_layers(double bound, tolerance allowed) {
  for (const index_t rows : {5, 35})
    CHECK(is_one_launch(two_layers(random_tensor<T>(1, {rows, 40}, -bound, bound),
                                   random_tensor<T>(2, {40, 40}, -bound, bound)),
                        allowed));
}

}  // namespace

CASE("products of several element types") {
  check_layers<el::float16>(0.5, 1e-2);
  check_layers<std::int32_t>(2e9, 0);
  check_layers<std::complex<double>>(1, 1e-11);
}

CASE("packed weights") {
  const auto w = el::pack(random_tensor<float>(2, {40, 40}));
  for (const index_t rows : {5, 35})
    CHECK(is_one_launch(two_layers(random_tensor<float>(1, {rows, 40}), w), 2e-4));
}

CASE("convolutions, in tiles or directly") {
  constexpr auto twice = el::fuse([](auto x, auto w) {
    const el::nn::conv_options options{.padding = 1, .groups = x.extent(1) / w.extent(1)};
    return el::nn::conv2d(el::tanh(el::nn::conv2d(x, w, options)), w, options);
  });
  for (const index_t group : {16, 1})
    CHECK(is_one_launch(
        twice(random_tensor<float>(1, {2, 16, 7, 9}), random_tensor<float>(2, {16, group, 3, 3})), 1e-4));
}

CASE("an ending that folds several tiles") {
  constexpr auto least_distance = el::fuse([](auto x, auto centres) {
    return el::min(el::sum(centres * centres, el::axis<1>) / 2 - el::matmul(x, el::transpose(centres)),
                   el::axis<1>);
  });
  for (const index_t count : {50, 150})
    CHECK(is_one_launch(
        least_distance(random_tensor<float>(1, {70, 20}), random_tensor<float>(2, {count, 20})), 1e-5));
}

CASE("folds that several blocks share") {
  constexpr auto peaks = el::fuse([](auto x) { return el::max(x, el::axis<0>) - el::mean(x); });
  CHECK(is_one_launch(peaks(random_tensor<float>(1, {9000, 33})), 1e-5));
}
