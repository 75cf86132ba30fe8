// A training step of a perceptron with one hidden layer.
#include "kernels/training/step.hpp"

namespace {

constexpr auto loss = el::fuse([](auto w, auto x, auto labels) {
  return el::nn::cross_entropy(models::linear(el::nn::relu(models::linear(x, w[0])), w[1]), labels);
});

}  // namespace

namespace bench {

step prepare_step(request& r) {
  const auto x = r.next<2>();
  const auto labels = r.next<1, std::int64_t>();
  return training_step(r, loss, std::array{r.next_affine<2>(), r.next_affine<2>()}, x, labels);
}

}  // namespace bench
