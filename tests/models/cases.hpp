// Each model on made-up weights in `Space`, against float64. They need no test framework.
//
// `run(destination, expression)` evaluates. A case returns the `difference`, which should be below
// `tolerance`. The default sizes are small and odd.
#pragma once

#include <algorithm>
#include <cstdint>

#include "references.hpp"

namespace model_checks {

inline constexpr double tolerance = 2e-5;

template <class Space>
inline constexpr models::reader<models::made_up, Space> read{};

template <class T, std::size_t Rank, class Space>
array fetched(const el::tensor<T, Rank, Space>& x) {
  return array(el::to<el::host>(x));
}

/// Of about the size of a layer's results.
template <class Space>
auto input(auto... extents) {
  auto x = el::empty<float>(extents...);
  const auto values = models::made_up{}("input", std::array{x.size()});
  for (index_t k = 0; k < x.size(); ++k) x.data()[k] = 6 * values(k);
  return models::placed<Space>(x);
}

/// Sentences of several lengths, of which the first has no padding.
inline el::tensor<bool, 2> padding_mask(index_t batch, index_t length) {
  auto mask = el::empty<bool>(batch, length);
  each({batch, length}, [&](index_t b, index_t i) { mask(b, i) = i < length - b * 5 % length; });
  return mask;
}

inline constexpr models::bert_sizes small_bert{
    .layers = 3, .width = 21, .heads = 3, .hidden = 37, .words = 50, .positions = 40};

template <class Space>
double bert_layer_case(const auto& run, index_t batch = 2, index_t length = 11,
                       const models::bert_sizes& n = small_bert) {
  const auto x = input<Space>(batch, length, n.width);
  const auto mask = el::to<Space>(padding_mask(batch, length));
  const auto w = models::read_bert_layer(read<Space>, n);
  el::tensor<float, 3, Space> y;
  run(y, models::bert_layer(x, mask, el::freeze(w), n.heads));
  return difference(fetched(y), bert_layer(fetched(x), fetched(mask), "", n));
}

template <class Space>
double bert_case(const auto& run, index_t batch = 3, index_t length = 11,
                 const models::bert_sizes& n = small_bert) {
  auto words = el::empty<std::int64_t>(batch, length);
  each({batch, length}, [&](index_t b, index_t i) { words(b, i) = (b * 31 + i * i * 7 + 3) % n.words; });
  const auto ids = el::to<Space>(words);
  const auto mask = el::to<Space>(padding_mask(batch, length));
  const auto w = models::read_bert(read<Space>, n);
  el::tensor<float, 3, Space> tokens;
  el::tensor<float, 2, Space> sentences;
  run(el::tie(tokens, sentences), models::bert(ids, mask, el::freeze(w), n.heads));
  const array expected = bert_tokens(array(words), fetched(mask), n);
  return std::max(difference(fetched(tokens), expected),
                  difference(fetched(sentences), bert_sentences(expected, fetched(mask))));
}

template <class Space>
double resnet_case(const auto& run, index_t batch = 2, index_t height = 37, index_t width = 45,
                   const models::resnet_sizes& n = {.width = 3, .classes = 7}) {
  const auto x = input<Space>(batch, 3, height, width);
  const auto w = models::read_resnet(read<Space>, n);
  el::tensor<float, 2, Space> y;
  run(y, models::resnet(x, el::freeze(w)));
  return difference(fetched(y), resnet(fetched(x), n));
}

template <class Space>
double lstm_case(const auto& run, index_t steps = 7, index_t batch = 2,
                 const models::lstm_sizes& n = {.layers = 3, .width = 19}) {
  const auto x = input<Space>(steps, batch, n.width);
  const auto w = models::read_lstm(read<Space>, n);
  el::tensor<float, 3, Space> y;
  run(y, models::lstm(x, el::freeze(w)));
  return difference(fetched(y), lstm(fetched(x), n));
}

template <class Space>
double mmoe_case(const auto& run, index_t batch = 9,
                 const models::mmoe_sizes& n = {
                     .features = 23, .experts = 8, .hidden = 19, .tasks = 3, .tower = 5}) {
  const auto x = input<Space>(batch, n.features);
  const auto w = models::read_mmoe(read<Space>, n);
  el::tensor<float, 2, Space> y;
  run(y, models::mmoe(x, el::freeze(w)));
  return difference(fetched(y), mmoe(fetched(x), n));
}

template <class Space>
double resnext_case(const auto& run, index_t batch = 2, index_t height = 7, index_t width = 9,
                    const models::resnext_sizes& n = {.channels = 11, .groups = 5, .group_width = 3}) {
  const auto x = input<Space>(batch, n.channels, height, width);
  const auto w = models::read_resnext(read<Space>, n);
  el::tensor<float, 4, Space> y;
  run(y, models::resnext_block(x, el::freeze(w)));
  return difference(fetched(y), resnext_block(fetched(x), n));
}

template <class Space>
double efficientnet_case(const auto& run, index_t batch = 2, index_t height = 7, index_t width = 9,
                         const models::efficientnet_sizes& n = {
                             .channels = 5, .expanded = 19, .squeezed = 3}) {
  const auto x = input<Space>(batch, n.channels, height, width);
  const auto w = models::read_efficientnet(read<Space>, n);
  el::tensor<float, 4, Space> y;
  run(y, models::efficientnet_block(x, el::freeze(w)));
  return difference(fetched(y), efficientnet_block(fetched(x), n));
}

template <class Space>
double swin_case(const auto& run, index_t batch = 2, index_t height = 6, index_t width = 9,
                 const models::swin_sizes& n = {.channels = 10, .heads = 2, .side = 3, .hidden = 17}) {
  const auto x = input<Space>(batch, height, width, n.channels);
  const auto w = models::read_swin(read<Space>, n);
  el::tensor<float, 4, Space> y;
  run(y, models::swin_block(x, el::freeze(w)));
  return difference(fetched(y), swin_block(fetched(x), n));
}

}  // namespace model_checks
