// A training step of one layer of MiniLM.
#include "examples/models/bert.hpp"
#include "kernels/training/step.hpp"

namespace {

constexpr auto loss = el::fuse([](auto w, auto x, auto mask, auto target, auto heads) {
  return el::nn::mse_loss(models::bert_layer(x, mask, w, heads), target);
});

}  // namespace

namespace bench {

step prepare_step(request& r) {
  const auto x = r.next<3>();
  const auto mask = r.next<2, bool>();
  const auto target = r.next<3>();
  using dense = decltype(r.next_affine<2>());
  using norm = decltype(r.next_affine<1>());
  const models::bert_layer_weights<dense, dense, dense, dense, norm, dense, dense, norm> w{
      r.next_affine<2>(), r.next_affine<2>(), r.next_affine<2>(), r.next_affine<2>(),
      r.next_affine<1>(), r.next_affine<2>(), r.next_affine<2>(), r.next_affine<1>()};
  return training_step(r, loss, w, x, mask, target, models::bert_sizes{}.heads);
}

}  // namespace bench
