// A training step of the network of examples/train_digits.hpp.
#include "examples/models/digits.hpp"

#include "kernels/training/step.hpp"

namespace {

constexpr auto loss = el::fuse([](auto w, auto images, auto labels) {
  return el::nn::cross_entropy(models::linear(models::digit_features(images, w), w.last), labels);
});

}  // namespace

namespace bench {

step prepare_step(request& r) {
  const auto images = r.next<4>();
  const auto labels = r.next<1, std::int64_t>();
  const auto first = r.next_affine<4>(), second = r.next_affine<4>();
  return training_step(r, loss, models::digit_weights{first, second, r.next_affine<2>()}, images, labels);
}

}  // namespace bench
