// The rows for 16-bit floats in einloom. The long formulas work in `float` and round once, as a fused
// operator does.
#include <string>
#include <tuple>

#include <einloom/einloom.hpp>
#include <einloom/nn.hpp>

#include "kernels/spans.hpp"
#include "rows/constants.hpp"

namespace el = einloom;

namespace bench {
namespace {

template <class X>
constexpr auto wide(const X& x) {
  return el::cast<float>(x);
}

template <class Like, class X>
constexpr auto as(const X& x) {
  return el::cast<typename Like::value_type>(x);
}

constexpr auto trigonometry =
    el::fuse([]<class X>(X x, auto z) { return as<X>(el::cos(wide(x)) * el::sin(wide(x)) + wide(x) / z); });
constexpr auto bias_gelu =
    el::fuse([]<class X>(X x, auto bias) { return as<X>(el::nn::gelu(wide(x) + bias)); });
constexpr auto residual_layer_norm = el::fuse([](auto x, auto residual, auto gamma, auto beta) {
  return el::nn::layer_norm(x + residual, gamma, beta, layer_norm_epsilon);
});
constexpr auto add_transpose = el::fuse([](auto a, auto b) { return a + el::transpose(b); });
constexpr auto add = el::fuse([](auto a, auto b) { return a + b; });
constexpr auto multiply_add = el::fuse([](auto a, auto b, auto c) { return a * b + c; });
constexpr auto bias_relu = el::fuse([](auto x, auto bias) { return el::nn::relu(x + bias); });
constexpr auto row_sums = el::fuse([](auto x) { return el::sum(x, el::axis<1>); });
constexpr auto column_sums = el::fuse([](auto x) { return el::sum(x, el::axis<0>); });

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
  constexpr auto f = el::fuse([]<class X>(X gradient, auto weight, auto mean, auto square) {
    auto new_mean = adam::mean_kept * wide(mean) + adam::mean_added * wide(gradient);
    auto new_square = adam::square_kept * wide(square) + adam::square_added * wide(gradient) * gradient;
    auto root = el::sqrt(new_square) * adam::root_scale + adam::root_offset;
    return std::tuple(as<X>(weight - adam::step * new_mean / root), as<X>(new_mean), as<X>(new_square));
  });
  auto weight = output<1, T>(a, 1);
  auto mean = output<1, T>(a, 2);
  auto square = output<1, T>(a, 3);
  el::assign(el::tie(weight, mean, square), f(input<1, T>(a, 0), weight, mean, square), options(a));
}

template <class T>
bool add_kernels(const std::string& suffix) {
  const auto enter = [&](const char* name, kernel_function run) {
    all_kernels().push_back({"einloom", name + suffix, run});
  };
  enter("trigonometry", evaluate<trigonometry, T, 1, 1>);
  enter("bias_gelu", evaluate<bias_gelu, T, 2, 1>);
  enter("softmax", evaluate<el::nn::softmax, T, 2>);
  enter("residual_layer_norm", evaluate<residual_layer_norm, T, 2, 2, 1, 1>);
  enter("column_moments", column_moments<T>);
  enter("adam", adam_update<T>);
  enter("add_transpose", evaluate<add_transpose, T, 2, 2>);
  enter("add", evaluate<add, T, 1, 1>);
  enter("multiply_add", evaluate<multiply_add, T, 1, 1, 1>);
  enter("bias_relu", evaluate<bias_relu, T, 2, 1>);
  enter("row_sums", evaluate<row_sums, T, 2>);
  enter("column_sums", evaluate<column_sums, T, 2>);
  return true;
}

[[maybe_unused]] const bool added = add_kernels<float>("_float32") &&
                                    add_kernels<el::bfloat16>("_bfloat16") &&
                                    add_kernels<el::float16>("_float16");

}  // namespace
}  // namespace bench
