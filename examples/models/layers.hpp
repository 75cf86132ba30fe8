// The groups of weights that several models share, under PyTorch's names.
#pragma once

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
