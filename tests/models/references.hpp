// The models in float64, on the weights of `models::made_up`.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "../../examples/models/bert.hpp"
#include "../../examples/models/efficientnet.hpp"
#include "../../examples/models/lstm.hpp"
#include "../../examples/models/mmoe.hpp"
#include "../../examples/models/resnet.hpp"
#include "../../examples/models/resnext.hpp"
#include "../../examples/models/swin.hpp"
#include "layers.hpp"

namespace model_checks {

/// One head of attention, for one query. Each function takes a key's number, or a feature's, or both.
array attend(index_t keys, index_t size, const auto& query, const auto& key, const auto& value,
             const auto& bias) {
  array scores({keys}), mixed({size});
  for (index_t j = 0; j < keys; ++j) {
    for (index_t k = 0; k < size; ++k) scores[j] += query(k) * key(j, k) / std::sqrt(size);
    scores[j] += bias(j);
  }
  scores = softmax(scores);
  each({keys, size}, [&](index_t j, index_t k) { mixed[k] += scores[j] * value(j, k); });
  return mixed;
}

inline array bert_layer(const array& x, const array& mask, const std::string& prefix,
                        const models::bert_sizes& n) {
  const array q = linear(x, prefix + "attention.self.query", n.width),
              k = linear(x, prefix + "attention.self.key", n.width),
              v = linear(x, prefix + "attention.self.value", n.width);
  const index_t size = n.width / n.heads;
  array mixed(x.shape);
  each({x.shape[0], x.shape[1], n.heads}, [&](index_t b, index_t i, index_t head) {
    const index_t first = head * size;
    const array one = attend(
        x.shape[1], size, [&](index_t f) { return q(b, i, first + f); },
        [&](index_t j, index_t f) { return k(b, j, first + f); },
        [&](index_t j, index_t f) { return v(b, j, first + f); },
        [&](index_t j) { return mask(b, j) != 0 ? 0 : -std::numeric_limits<double>::infinity(); });
    for (index_t f = 0; f < size; ++f) mixed(b, i, first + f) = one[f];
  });
  const array y = layer_norm(x + linear(mixed, prefix + "attention.output.dense", n.width),
                             prefix + "attention.output.LayerNorm", 1e-12);
  const array hidden = mapped(gelu, linear(y, prefix + "intermediate.dense", n.hidden));
  return layer_norm(y + linear(hidden, prefix + "output.dense", n.width), prefix + "output.LayerNorm", 1e-12);
}

inline array bert_tokens(const array& ids, const array& mask, const models::bert_sizes& n) {
  const array words = weight("embeddings.word_embeddings.weight", n.words, n.width),
              positions = weight("embeddings.position_embeddings.weight", n.positions, n.width),
              types = weight("embeddings.token_type_embeddings.weight", n.types, n.width);
  array x({ids.shape[0], ids.shape[1], n.width});
  each({ids.shape[0], ids.shape[1], n.width}, [&](index_t b, index_t i, index_t k) {
    x(b, i, k) = words(static_cast<index_t>(ids(b, i)), k) + positions(i, k) + types(0, k);
  });
  x = layer_norm(x, "embeddings.LayerNorm", 1e-12);
  for (index_t layer = 0; layer < n.layers; ++layer)
    x = bert_layer(x, mask, "encoder.layer." + std::to_string(layer) + ".", n);
  return x;
}

inline array bert_sentences(const array& tokens, const array& mask) {
  array y({tokens.shape[0], tokens.shape[2]});
  for (index_t b = 0; b < y.shape[0]; ++b) {
    each({tokens.shape[1], y.shape[1]},
         [&](index_t i, index_t k) { y(b, k) += tokens(b, i, k) * mask(b, i); });
    double squares = 0;
    for (index_t k = 0; k < y.shape[1]; ++k) squares += y(b, k) * y(b, k);
    for (index_t k = 0; k < y.shape[1]; ++k) y(b, k) /= std::sqrt(squares);
  }
  return y;
}

inline array resnet(const array& images, const models::resnet_sizes& n) {
  const array stem = mapped(relu, conv_norm(images, "conv1", "bn1", n.width, 7, 2));
  array x = strided_like(stem, n.width, 2);
  each({x.shape[0], n.width, x.shape[2], x.shape[3]}, [&](index_t b, index_t k, index_t r, index_t c) {
    under_window(stem, b, k, 2 * r, 2 * c, 3,
                 [&](double value, index_t, index_t) { x(b, k, r, c) = std::max(x(b, k, r, c), value); });
  });
  each({4, 2}, [&](index_t stage, index_t block) {
    const std::string name = "layer" + std::to_string(stage + 1) + "." + std::to_string(block);
    const index_t width = n.width << stage, stride = stage > 0 && block == 0 ? 2 : 1;
    const array y = mapped(relu, conv_norm(x, name + ".conv1", name + ".bn1", width, 3, stride));
    if (stride == 2) x = conv_norm(x, name + ".downsample.0", name + ".downsample.1", width, 1, 2);
    x = mapped(relu, x + conv_norm(y, name + ".conv2", name + ".bn2", width, 3));
  });
  return linear(mean_of_planes(x), "fc", n.classes);
}

inline array lstm(array xs, const models::lstm_sizes& n) {
  const index_t batch = xs.shape[1];
  for (index_t layer = 0; layer < n.layers; ++layer) {
    const std::string name = "layers." + std::to_string(layer);
    const array inputs = linear(xs, name + ".input", 4 * n.width);
    array hidden({batch, n.width}), cell = hidden;
    for (index_t step = 0; step < xs.shape[0]; ++step) {
      const array recurrent = linear(hidden, name + ".recurrent", 4 * n.width);
      each({batch, n.width}, [&](index_t b, index_t k) {
        const auto gate = [&](index_t g) {
          return inputs(step, b, g * n.width + k) + recurrent(b, g * n.width + k);
        };
        cell(b, k) = sigmoid(gate(1)) * cell(b, k) + sigmoid(gate(0)) * std::tanh(gate(2));
        xs(step, b, k) = hidden(b, k) = sigmoid(gate(3)) * std::tanh(cell(b, k));
      });
    }
  }
  return xs;
}

inline array mmoe(const array& x, const models::mmoe_sizes& n) {
  const index_t batch = x.shape[0];
  array y({batch, n.tasks});
  for (index_t task = 0; task < n.tasks; ++task) {
    const std::string name = "tasks." + std::to_string(task);
    const array gates = linear(x, name + ".gate", n.experts);
    array mixed({batch, n.hidden});
    for (index_t e = 0; e < n.experts; ++e) {
      const array expert = mapped(relu, linear(x, "experts." + std::to_string(e) + ".linear", n.hidden));
      each({batch, n.hidden}, [&](index_t b, index_t k) {
        double total = 0;
        for (index_t other = 0; other < n.experts; ++other) total += std::exp(gates(b, other));
        mixed(b, k) += std::exp(gates(b, e)) / total * expert(b, k);
      });
    }
    const array logits = linear(mapped(relu, linear(mixed, name + ".tower", n.tower)), name + ".head", 1);
    for (index_t b = 0; b < batch; ++b) y(b, task) = sigmoid(logits[b]);
  }
  return y;
}

inline array resnext_block(const array& x, const models::resnext_sizes& n) {
  const index_t width = n.groups * n.group_width;
  array y = mapped(relu, conv_norm(x, "conv1", "bn1", width, 1));
  y = mapped(relu, conv_norm(y, "conv2", "bn2", width, 3, 1, n.groups));
  return mapped(relu, x + conv_norm(y, "conv3", "bn3", n.channels, 1));
}

inline array efficientnet_block(const array& x, const models::efficientnet_sizes& n) {
  array y = mapped(silu, conv_norm(x, "conv_pw", "bn1", n.expanded, 1));
  y = mapped(silu, conv_norm(y, "conv_dw", "bn2", n.expanded, 3, 1, n.expanded));
  const array squeezed = mapped(silu, linear(mean_of_planes(y), "squeeze", n.squeezed));
  const array scale = mapped(sigmoid, linear(squeezed, "excite", n.expanded));
  for (index_t k = 0; k < y.size(); ++k) y[k] *= scale[k / (y.shape[2] * y.shape[3])];
  return x + conv_norm(y, "conv_pwl", "bn3", n.channels, 1);
}

/// Nothing is rolled here: each pixel looks up its window, which the image's edges may cut.
inline array swin_block(const array& x, const models::swin_sizes& n) {
  const index_t height = x.shape[1], width = x.shape[2], size = n.channels / n.heads,
                offsets = 2 * n.side - 1;
  const array qkv = linear(layer_norm(x, "norm1", 1e-5), "attn.qkv", 3 * n.channels);
  const array table = weight("attn.relative_position_bias_table", offsets * offsets, n.heads);
  const auto start_of_window = [&](index_t at) { return at - (at + n.side - n.side / 2) % n.side; };
  array mixed(x.shape);
  each({x.shape[0], height, width, n.heads}, [&](index_t b, index_t r, index_t c, index_t head) {
    const auto row = [&](index_t j) { return start_of_window(r) + j / n.side; };
    const auto column = [&](index_t j) { return start_of_window(c) + j % n.side; };
    const auto inside = [&](index_t j) {
      return row(j) >= 0 && row(j) < height && column(j) >= 0 && column(j) < width;
    };
    const auto part = [&](index_t which) {
      return [&, which](index_t j, index_t f) {
        return inside(j) ? qkv(b, row(j), column(j), which * n.channels + head * size + f) : 0;
      };
    };
    const array one = attend(
        n.side * n.side, size, [&](index_t f) { return qkv(b, r, c, head * size + f); }, part(1), part(2),
        [&](index_t j) {
          return inside(j) ? table((r - row(j) + n.side - 1) * offsets + c - column(j) + n.side - 1, head)
                           : -std::numeric_limits<double>::infinity();
        });
    for (index_t f = 0; f < size; ++f) mixed(b, r, c, head * size + f) = one[f];
  });
  const array y = x + linear(mixed, "attn.proj", n.channels);
  const array hidden = mapped(gelu, linear(layer_norm(y, "norm2", 1e-5), "mlp.fc1", n.hidden));
  return y + linear(hidden, "mlp.fc2", n.channels);
}

}  // namespace model_checks
