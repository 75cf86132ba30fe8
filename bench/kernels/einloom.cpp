// The memory-bound rows in einloom: the formula, and no schedule.
#include <cstdint>
#include <tuple>

#include <einloom/einloom.hpp>
#include <einloom/nn.hpp>

#include "kernels/spans.hpp"
#include "rows/constants.hpp"

namespace el = einloom;

namespace bench {
namespace {

void trigonometry(const arguments& a) {
  constexpr auto f = el::fuse([](auto x, auto z) { return el::cos(x) * el::sin(x) + x / z; });
  el::assign(output<1>(a, 2), f(input<1>(a, 0), input<1>(a, 1)), options(a));
}

void bias_gelu(const arguments& a) {
  constexpr auto f = el::fuse([](auto x, auto bias) { return el::nn::gelu(x + bias); });
  el::assign(output<2>(a, 2), f(input<2>(a, 0), input<1>(a, 1)), options(a));
}

template <class T>
void softmax(const arguments& a) {
  el::assign(output<2, T>(a, 1), el::nn::softmax(input<2, T>(a, 0)), options(a));
}

void residual_layer_norm(const arguments& a) {
  constexpr auto f = el::fuse([](auto x, auto residual, auto gamma, auto beta) {
    return el::nn::layer_norm(x + residual, gamma, beta, layer_norm_epsilon);
  });
  el::assign(output<2>(a, 4), f(input<2>(a, 0), input<2>(a, 1), input<1>(a, 2), input<1>(a, 3)), options(a));
}

void column_moments(const arguments& a) {
  constexpr auto f =
      el::fuse([](auto x) { return std::tuple(el::mean(x, el::axis<0>), el::var(x, el::axis<0>)); });
  auto mean = output<1>(a, 1);
  auto variance = output<1>(a, 2);
  el::assign(el::tie(mean, variance), f(input<2>(a, 0)), options(a));
}

void adam_update(const arguments& a) {
  constexpr auto f = el::fuse([](auto gradient, auto weight, auto mean, auto square) {
    auto new_mean = adam::mean_kept * mean + adam::mean_added * gradient;
    auto new_square = adam::square_kept * square + adam::square_added * gradient * gradient;
    auto root = el::sqrt(new_square) * adam::root_scale + adam::root_offset;
    return std::tuple(weight - adam::step * new_mean / root, new_mean, new_square);
  });
  auto weight = output<1>(a, 1);
  auto mean = output<1>(a, 2);
  auto square = output<1>(a, 3);
  el::assign(el::tie(weight, mean, square), f(input<1>(a, 0), weight, mean, square), options(a));
}

void add_transpose(const arguments& a) {
  el::assign(output<2>(a, 2), input<2>(a, 0) + el::transpose(input<2>(a, 1)), options(a));
}

template <class T>
void layer_norm(const arguments& a) {
  el::assign(output<2, T>(a, 3),
             el::nn::layer_norm(input<2, T>(a, 0), input<1, T>(a, 1), input<1, T>(a, 2), layer_norm_epsilon),
             options(a));
}

void unit_vectors(const arguments& a) {
  constexpr auto f =
      el::fuse([](auto x) { return x / el::sqrt(el::sum(x * x, el::axis<-1>, el::keepdims)); });
  el::assign(output<2>(a, 1), f(input<2>(a, 0)), options(a));
}

void channel_affine(const arguments& a) {
  el::assign(output<3>(a, 3), input<3>(a, 0) * input<1>(a, 1) + input<1>(a, 2), options(a));
}

void middle_sum(const arguments& a) {
  el::assign(output<2>(a, 1), el::sum(input<3>(a, 0), el::axis<1>), options(a));
}

void softmax_columns(const arguments& a) {
  constexpr auto f = el::fuse([](auto x) {
    auto e = el::exp(x - el::max(x, el::axis<0>, el::keepdims));
    return e / el::sum(e, el::axis<0>, el::keepdims);
  });
  el::assign(output<2>(a, 1), f(input<2>(a, 0)), options(a));
}

void dot(const arguments& a) {
  el::assign(output<0>(a, 2), el::sum(input<1>(a, 0) * input<1>(a, 1)), options(a));
}

void argmax_rows(const arguments& a) {
  el::assign(output<1, std::int64_t>(a, 1), el::argmax(input<2>(a, 0), el::axis<-1>), options(a));
}

void stepped_slices(const arguments& a) {
  const auto x = input<2>(a, 0);
  el::assign(output<2>(a, 1), x.slice(el::_, el::range(0, el::_, 2)) + x.slice(el::_, el::range(1, el::_, 2)),
             options(a));
}

const registration kernels("einloom", {
                                          {"trigonometry", trigonometry},
                                          {"bias_gelu", bias_gelu},
                                          {"softmax", softmax<float>},
                                          {"residual_layer_norm", residual_layer_norm},
                                          {"column_moments", column_moments},
                                          {"adam", adam_update},
                                          {"add_transpose", add_transpose},
                                          {"softmax_odd", softmax<float>},
                                          {"softmax_short", softmax<float>},
                                          {"layer_norm_short", layer_norm<float>},
                                          {"unit_vectors", unit_vectors},
                                          {"channel_affine", channel_affine},
                                          {"middle_sum", middle_sum},
                                          {"softmax_columns", softmax_columns},
                                          {"dot", dot},
                                          {"argmax_rows", argmax_rows},
                                          {"stepped_slices", stepped_slices},
                                          {"softmax_double", softmax<double>},
                                          {"layer_norm_double", layer_norm<double>},
                                      });

}  // namespace
}  // namespace bench
