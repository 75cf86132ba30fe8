// BERT's encoder, with mean pooling. The same code runs all-MiniLM-L6-v2 and bert-base-uncased.
#pragma once

#include "layers.hpp"

namespace models {

template <class Query, class Key, class Value, class Output, class Norm, class Up, class Down, class LastNorm>
struct bert_layer_weights {
  Query query;
  Key key;
  Value value;
  Output output;
  Norm norm;
  Up up;
  Down down;
  LastNorm last_norm;
};
template <class... Members>
bert_layer_weights(Members...) -> bert_layer_weights<Members...>;

template <class Words, class Positions, class Types, class Norm, class Layers>
struct bert_weights {
  Words words;
  Positions positions;
  Types types;
  Norm norm;
  Layers layers;  ///< stacked along a first axis
};
template <class... Members>
bert_weights(Members...) -> bert_weights<Members...>;

constexpr auto bert_norm(const auto& x, const auto& w) {
  return el::nn::layer_norm(x, w.weight, w.bias, 1e-12);
}

/// `x` is (batch, length, width). `mask` is (batch, length), and false for padding.
inline constexpr auto bert_layer = el::fuse([](auto x, auto mask, auto w, auto heads) {
  const auto split = [&](auto y) {
    return el::swapaxes(el::reshape(y, x.extent(0), x.extent(1), heads, x.extent(2) / heads), el::axes<1, 2>);
  };
  auto mixed = el::nn::attention(split(linear(x, w.query)), split(linear(x, w.key)),
                                 split(linear(x, w.value)), el::expand_dims(mask, el::axes<1, 2>));
  auto joined = el::reshape(el::swapaxes(mixed, el::axes<1, 2>), x.shape());
  auto y = bert_norm(x + linear(joined, w.output), w.norm);
  return bert_norm(y + linear(el::nn::gelu(linear(y, w.up)), w.down), w.last_norm);
});

/// From token ids of (batch, length), an embedding of each token, and one of length 1 for each sentence.
inline constexpr auto bert = el::fuse([](auto ids, auto mask, auto w, auto heads) {
  auto places = el::compute({ids.extent(1), w.words.extent(1)},
                            [&](auto i, auto j) { return w.positions(i, j) + w.types(0, j); });
  auto start = bert_norm(el::nn::embedding(ids, w.words) + places, w.norm);
  auto [tokens, nothing] =
      el::scan([&](auto x, auto layer) { return el::tuple(bert_layer(x, mask, layer, heads), el::_); }, start,
               w.layers);
  // The mean has the direction of the sum.
  auto total = el::sum(el::where(el::expand_dims(mask, el::axis<2>), tokens, 0), el::axis<1>);
  auto length = el::sqrt(el::sum(total * total, el::axis<1>, el::keepdims));
  return el::tuple(tokens, total / el::maximum(length, 1e-12));
});

/// The defaults are those of all-MiniLM-L6-v2.
struct bert_sizes {
  index_t layers = 6, width = 384, heads = 12, hidden = 1536, words = 30522, positions = 512, types = 2;
};

auto read_bert_layer(const auto& read, const bert_sizes& n) {
  return bert_layer_weights{read_affine(read, "attention.self.query", n.width, n.width),
                            read_affine(read, "attention.self.key", n.width, n.width),
                            read_affine(read, "attention.self.value", n.width, n.width),
                            read_affine(read, "attention.output.dense", n.width, n.width),
                            read_affine(read, "attention.output.LayerNorm", n.width),
                            read_affine(read, "intermediate.dense", n.hidden, n.width),
                            read_affine(read, "output.dense", n.width, n.hidden),
                            read_affine(read, "output.LayerNorm", n.width)};
}

auto read_bert(const auto& read, const bert_sizes& n) {
  return bert_weights{read("embeddings.word_embeddings.weight", n.words, n.width),
                      read("embeddings.position_embeddings.weight", n.positions, n.width),
                      read("embeddings.token_type_embeddings.weight", n.types, n.width),
                      read_affine(read, "embeddings.LayerNorm", n.width),
                      read_bert_layer(read.stacked("encoder.layer.", n.layers), n)};
}

/// The same model, whose linear layers then multiply in int8.
auto bert_in_int8(const auto& w) {
  const auto& [query, key, value, output, norm, up, down, last_norm] = w.layers;
  return bert_weights{
      w.words, w.positions, w.types, w.norm,
      bert_layer_weights{stack_in_int8(query), stack_in_int8(key), stack_in_int8(value),
                         stack_in_int8(output), norm, stack_in_int8(up), stack_in_int8(down), last_norm}};
}

}  // namespace models
