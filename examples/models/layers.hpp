// The groups of weights that several models share, under PyTorch's names.
#pragma once

#include <cstdint>
#include <string>

#include "weights.hpp"

namespace models {

/// Of a linear layer, a convolution or a layer norm.
template <class Weight, class Bias>
struct affine {
  Weight weight;
  Bias bias;
};
template <class... Members>
affine(Members...) -> affine<Members...>;

/// The weight's extents are `outputs` and then `inputs`.
auto read_affine(const auto& read, const std::string& name, index_t outputs, auto... inputs) {
  return affine{read(name + ".weight", outputs, inputs...), read(name + ".bias", outputs)};
}

constexpr auto linear(const auto& x, const auto& w) { return el::nn::linear(x, w.weight, w.bias); }

/// Of a linear layer whose weight is int8, with a scale for each output.
template <class Weight, class Scale, class Bias>
struct int8_affine {
  Weight weight;
  Scale scale;
  Bias bias;
};
template <class... Members>
int8_affine(Members...) -> int8_affine<Members...>;

/// For a stack of linear layers.
auto stack_in_int8(const auto& w) {
  const auto scale = el::eval(el::calibrate_symmetric(w.weight, el::axes<0, 1>));
  return int8_affine{el::eval(el::quantize(w.weight, scale, el::axes<0, 1>)), scale, w.bias};
}

/// `x` is (batch, length, inputs). Each token is quantised by its own range, so none affects another.
template <class Weight, class Scale, class Bias>
constexpr auto linear(const auto& x, const int8_affine<Weight, Scale, Bias>& w) {
  constexpr auto tokens = el::axes<0, 1>;
  const auto [scale, zero_point] = el::calibrate<std::uint8_t>(x, tokens);
  return el::nn::linear(el::dequantize(el::quantize(x, scale, zero_point, tokens), scale, zero_point, tokens),
                        el::dequantize(w.weight, w.scale, el::axis<0>), w.bias);
}

/// Of a convolution and the batch norm after it.
template <class Kernel, class Mean, class Variance, class Norm>
struct conv_norm_weights {
  Kernel kernel;
  Mean mean;
  Variance variance;
  Norm norm;
};
template <class... Members>
conv_norm_weights(Members...) -> conv_norm_weights<Members...>;

auto read_conv_norm(const auto& read, const std::string& conv, const std::string& norm, index_t outputs,
                    index_t inputs, index_t side) {
  return conv_norm_weights{read(conv + ".weight", outputs, inputs, side, side),
                           read(norm + ".running_mean", outputs), read(norm + ".running_var", outputs),
                           read_affine(read, norm, outputs)};
}

constexpr auto conv_norm(const auto& x, const auto& w, const el::nn::conv_options& options = {}) {
  return el::nn::batch_norm(el::nn::conv2d(x, w.kernel, options), w.mean, w.variance, w.norm.weight,
                            w.norm.bias);
}

}  // namespace models
