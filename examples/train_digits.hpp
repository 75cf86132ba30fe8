// Trains a small convolutional network on four fifths of a set of digits, and tests it on the rest.
//
//   train_digits [--seed N] [--steps N] [DIGITS.npy]
//
// A row of the file is 64 pixels from 0 to 16, and then the digit. docs/training.md tells how to write
// scikit-learn's handwritten digits so. With no file, the images are made up.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <numbers>
#include <stdexcept>
#include <string>
#include <vector>

#include <einloom/io/npy.hpp>

#include "models/digits.hpp"

namespace digit_training {

namespace el = einloom;
using el::index_t;

inline constexpr index_t side = 8, pixels = side * side, classes = 10, batch = 64;

struct digits {
  el::tensor<float, 4> images;
  el::tensor<int, 1> labels;
};

inline constexpr auto batch_loss = el::fuse([](auto w, auto images, auto labels, auto key) {
  const auto features = el::nn::dropout(models::digit_features(images, w), key, 0.25);
  return el::nn::cross_entropy(models::linear(features, w.last), labels, {.label_smoothing = 0.1});
});

/// The batch, the dropout and the learning rate all follow from the count of steps in the state.
inline constexpr auto train_step =
    el::fuse([](auto w, auto state, auto images, auto labels, auto seed, auto steps) {
      const auto key = el::random::fold_in(seed, state.step);
      const auto chosen = el::random::integers(el::random::fold_in(key, 0), {batch}, 0, labels.extent(0));
      const auto [loss, gradients] = el::value_and_grad(batch_loss)(
          w, el::take(images, chosen, el::axis<0>), el::take(labels, chosen), el::random::fold_in(key, 1));
      const auto rate = 0.005 * (1 + el::cos(std::numbers::pi * state.step / steps));
      return el::tuple(el::nn::adamw(w, gradients, state, rate), loss);
    });

inline constexpr auto accuracy = el::fuse([](auto w, auto images, auto labels) {
  return el::mean(el::argmax(models::linear(models::digit_features(images, w), w.last), el::axis<1>) ==
                  labels);
});

/// Hands out numbers from -1 up to 1, under a new key each time.
struct noise {
  std::uint64_t key;

  template <class... Extents>
  el::tensor<float, sizeof...(Extents)> operator()(Extents... extents) {
    auto values = el::empty<float>(extents...);
    el::ravel(values) = el::random::uniform<float>(key++, {values.size()}, -1, 1);
    return values;
  }
  /// PyTorch's first weights.
  auto layer(index_t outputs, auto... inputs) {
    models::affine made{(*this)(outputs, inputs...), (*this)(outputs)};
    const auto scale = 1 / std::sqrt(static_cast<float>((inputs * ...)));
    el::tree_map([&](auto& x) { el::ravel(x) *= scale; }, made);
    return made;
  }
};

inline auto first_weights(std::uint64_t key) {
  noise draw{key};
  const auto first = draw.layer(16, 1, 3, 3), second = draw.layer(32, 16, 3, 3);
  return models::digit_weights{first, second, draw.layer(classes, 32 * pixels / 4)};
}

/// Ten random patterns, under noise that is stronger than they are.
inline el::tensor<float, 2> made_up_rows() {
  noise draw{0};
  const auto patterns = draw(classes, pixels);
  auto rows = draw(1000, pixels + 1);
  for (index_t n = 0; n < rows.extent(0); ++n) {
    for (index_t k = 0; k < pixels; ++k) rows(n, k) = 8 + 3 * patterns(n % classes, k) + 5 * rows(n, k);
    rows(n, pixels) = static_cast<float>(n % classes);
  }
  return rows;
}

inline el::tensor<float, 2> load_rows(const std::string& path) {
  auto rows = el::load_npy<float, 2>(path);
  if (rows.extent(0) < 5 || rows.extent(1) != pixels + 1)
    throw std::runtime_error(path + " must have 5 rows or more, each of 64 pixels and a digit");
  for (index_t n = 0; n < rows.extent(0); ++n) {
    const std::string place = "row " + std::to_string(n) + " of " + path;
    const float digit = rows(n, pixels);
    if (digit < 0 || digit >= classes || digit != std::floor(digit))
      throw std::runtime_error(place + " does not end with a digit from 0 to 9");
    if (!std::all_of(&rows(n, 0), &rows(n, pixels), [](float x) { return x >= 0 && x <= 16; }))
      throw std::runtime_error(place + " has a pixel that is not from 0 to 16");
  }
  return rows;
}

inline digits select(const el::tensor<float, 2>& rows, el::span<const index_t, 1> order) {
  digits chosen{el::empty<float>(order.size(), 1, side, side), el::empty<int>(order.size())};
  for (index_t n = 0; n < order.size(); ++n) {
    for (index_t k = 0; k < pixels; ++k) chosen.images(n, 0, k / side, k % side) = rows(order(n), k) / 16;
    chosen.labels(n) = static_cast<int>(rows(order(n), pixels));
  }
  return chosen;
}

/// Returns the accuracy on the digits that were held out.
template <class Place>
double train(const el::tensor<float, 2>& rows, index_t seed, index_t steps, Place place) {
  const el::tensor<std::uint64_t, 1> keys = el::random::split(seed, 3);
  const el::tensor<index_t, 1> order = el::random::permutation(keys(0), rows.extent(0));
  const digits held_out = select(rows, order.slice(el::range(0, order.size() / 5))),
               seen = select(rows, order.slice(el::range(order.size() / 5, el::_)));

  const auto& images = place(seen.images);
  const auto& labels = place(seen.labels);

  auto w = first_weights(keys(1));
  auto state = el::nn::adamw.start(w);
  el::tensor<float, 0> loss;
  const auto step =
      el::prepare(el::tie(w, state, loss), train_step(w, state, images, labels, keys(2), steps));

  std::cout << std::fixed << std::setprecision(3);
  while (state.step() < steps) {
    step.run();
    if (state.step() % 20 == 0 || state.step() == steps)
      std::cout << "\rstep " << state.step() << " of " << steps << ", loss " << loss() << std::flush;
  }
  const double share = accuracy(w, place(held_out.images), place(held_out.labels)).item();
  std::cout << std::setprecision(1) << "\naccuracy on " << held_out.labels.size()
            << " held-out digits: " << 100 * share << "%\n";
  return share;
}

inline index_t number_after(const std::string& option, const std::string& text, index_t least) {
  index_t value = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (problem != std::errc{} || end != text.data() + text.size() || value < least)
    throw std::runtime_error(option + " takes a whole number, " + std::to_string(least) + " or more");
  return value;
}

/// The whole program. `place` turns a host tensor of samples into the one to work on.
template <class Place>
int run(int count, char** words, Place place) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  std::string path;
  index_t seed = 0, steps = 0;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const std::string& word = arguments[k];
    if (word == "--seed" || word == "--steps") {
      const std::string value = ++k < arguments.size() ? arguments[k] : "";
      (word == "--seed" ? seed : steps) = number_after(word, value, word == "--seed" ? 0 : 1);
    } else if (path.empty() && !word.empty() && word[0] != '-') {
      path = word;
    } else {
      throw std::runtime_error("give [--seed N] [--steps N] [DIGITS.npy]");
    }
  }
  const index_t usual = path.empty() ? 100 : 600;
  const double share =
      train(path.empty() ? made_up_rows() : load_rows(path), seed, steps == 0 ? usual : steps, place);
  return arguments.empty() && share < 0.9 ? 1 : 0;
} catch (const std::exception& problem) {
  std::cerr << "train_digits: " << problem.what() << '\n';
  return 1;
}

}  // namespace digit_training
