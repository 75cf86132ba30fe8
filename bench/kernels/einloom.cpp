// The memory-bound rows in einloom: the formula, and no schedule. Only the rows that are wanted are compiled.
#include <cstdint>
#include <tuple>

#include <einloom/einloom.hpp>
#include <einloom/nn.hpp>

#include "kernels/spans.hpp"
#include "kernels/wanted.hpp"
#include "rows/constants.hpp"

namespace el = einloom;

namespace bench {
namespace {

template <class T>
void trigonometry(const arguments& a) {
  constexpr auto f = el::fuse([](auto x, auto z) { return el::cos(x) * el::sin(x) + x / z; });
  el::assign(output<1, T>(a, 2), f(input<1, T>(a, 0), input<1, T>(a, 1)), options(a));
}

template <class T>
void bias_gelu(const arguments& a) {
  constexpr auto f = el::fuse([](auto x, auto bias) { return el::nn::gelu(x + bias); });
  el::assign(output<2, T>(a, 2), f(input<2, T>(a, 0), input<1, T>(a, 1)), options(a));
}

template <class T>
void softmax(const arguments& a) {
  el::assign(output<2, T>(a, 1), el::nn::softmax(input<2, T>(a, 0)), options(a));
}

template <class T>
void residual_layer_norm(const arguments& a) {
  constexpr auto f = el::fuse([](auto x, auto residual, auto gamma, auto beta) {
    return el::nn::layer_norm(x + residual, gamma, beta, layer_norm_epsilon);
  });
  el::assign(output<2, T>(a, 4),
             f(input<2, T>(a, 0), input<2, T>(a, 1), input<1, T>(a, 2), input<1, T>(a, 3)), options(a));
}

template <class T>
void column_moments(const arguments& a) {
  constexpr auto f =
      el::fuse([](auto x) { return std::tuple(el::mean(x, el::axis<0>), el::var(x, el::axis<0>)); });
  auto mean = output<1, T>(a, 1);
  auto variance = output<1, T>(a, 2);
  el::assign(el::tie(mean, variance), f(input<2, T>(a, 0)), options(a));
}

template <class T>
void adam_update(const arguments& a) {
  constexpr auto f = el::fuse([](auto gradient, auto weight, auto mean, auto square) {
    auto new_mean = adam::mean_kept * mean + adam::mean_added * gradient;
    auto new_square = adam::square_kept * square + adam::square_added * gradient * gradient;
    auto root = el::sqrt(new_square) * adam::root_scale + adam::root_offset;
    return std::tuple(weight - adam::step * new_mean / root, new_mean, new_square);
  });
  auto weight = output<1, T>(a, 1);
  auto mean = output<1, T>(a, 2);
  auto square = output<1, T>(a, 3);
  el::assign(el::tie(weight, mean, square), f(input<1, T>(a, 0), weight, mean, square), options(a));
}

template <class T>
void add_transpose(const arguments& a) {
  el::assign(output<2, T>(a, 2), input<2, T>(a, 0) + el::transpose(input<2, T>(a, 1)), options(a));
}

template <class T>
void layer_norm(const arguments& a) {
  el::assign(output<2, T>(a, 3),
             el::nn::layer_norm(input<2, T>(a, 0), input<1, T>(a, 1), input<1, T>(a, 2), layer_norm_epsilon),
             options(a));
}

template <class T>
void unit_vectors(const arguments& a) {
  constexpr auto f =
      el::fuse([](auto x) { return x / el::sqrt(el::sum(x * x, el::axis<-1>, el::keepdims)); });
  el::assign(output<2, T>(a, 1), f(input<2, T>(a, 0)), options(a));
}

template <class T>
void channel_affine(const arguments& a) {
  el::assign(output<3, T>(a, 3), input<3, T>(a, 0) * input<1, T>(a, 1) + input<1, T>(a, 2), options(a));
}

template <class T>
void middle_sum(const arguments& a) {
  el::assign(output<2, T>(a, 1), el::sum(input<3, T>(a, 0), el::axis<1>), options(a));
}

template <class T>
void softmax_columns(const arguments& a) {
  constexpr auto f = el::fuse([](auto x) {
    auto e = el::exp(x - el::max(x, el::axis<0>, el::keepdims));
    return e / el::sum(e, el::axis<0>, el::keepdims);
  });
  el::assign(output<2, T>(a, 1), f(input<2, T>(a, 0)), options(a));
}

template <class T>
void dot(const arguments& a) {
  el::assign(output<0, T>(a, 2), el::sum(input<1, T>(a, 0) * input<1, T>(a, 1)), options(a));
}

template <class T>
void argmax_rows(const arguments& a) {
  el::assign(output<1, std::int64_t>(a, 1), el::argmax(input<2, T>(a, 0), el::axis<-1>), options(a));
}

template <class T>
void stepped_slices(const arguments& a) {
  const auto x = input<2, T>(a, 0);
  el::assign(output<2, T>(a, 1),
             x.slice(el::_, el::range(0, el::_, 2)) + x.slice(el::_, el::range(1, el::_, 2)), options(a));
}

/// A template, so that a kernel which is not wanted is not instantiated.
template <class T>
bool add_kernels() {
  if constexpr (wanted("trigonometry")) add_row<T>("trigonometry", trigonometry<T>);
  if constexpr (wanted("bias_gelu")) add_row<T>("bias_gelu", bias_gelu<T>);
  if constexpr (wanted("softmax")) add_row<T>("softmax", softmax<T>);
  if constexpr (wanted("residual_layer_norm")) add_row<T>("residual_layer_norm", residual_layer_norm<T>);
  if constexpr (wanted("column_moments")) add_row<T>("column_moments", column_moments<T>);
  if constexpr (wanted("adam")) add_row<T>("adam", adam_update<T>);
  if constexpr (wanted("add_transpose")) add_row<T>("add_transpose", add_transpose<T>);
  if constexpr (wanted("softmax_odd")) add_row<T>("softmax_odd", softmax<T>);
  if constexpr (wanted("softmax_short")) add_row<T>("softmax_short", softmax<T>);
  if constexpr (wanted("layer_norm_short")) add_row<T>("layer_norm_short", layer_norm<T>);
  if constexpr (wanted("unit_vectors")) add_row<T>("unit_vectors", unit_vectors<T>);
  if constexpr (wanted("channel_affine")) add_row<T>("channel_affine", channel_affine<T>);
  if constexpr (wanted("middle_sum")) add_row<T>("middle_sum", middle_sum<T>);
  if constexpr (wanted("softmax_columns")) add_row<T>("softmax_columns", softmax_columns<T>);
  if constexpr (wanted("dot")) add_row<T>("dot", dot<T>);
  if constexpr (wanted("argmax_rows")) add_row<T>("argmax_rows", argmax_rows<T>);
  if constexpr (wanted("stepped_slices")) add_row<T>("stepped_slices", stepped_slices<T>);
  if constexpr (wanted("softmax_double")) add_row<T>("softmax_double", softmax<double>);
  if constexpr (wanted("layer_norm_double")) add_row<T>("layer_norm_double", layer_norm<double>);
  return true;
}

[[maybe_unused]] const bool added = add_kernels<BENCH_ELEMENT>();

}  // namespace
}  // namespace bench
