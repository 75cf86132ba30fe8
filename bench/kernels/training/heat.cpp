// The gradient of a misfit after ten heat steps, by the first temperature. Outside the plate it is 0.
#include "kernels/training/step.hpp"

namespace {

constexpr auto diffuse = el::fuse([](auto temperature) {
  const auto u = el::extend(temperature, el::constant(0));
  return el::compute(temperature.shape(), [&](auto i, auto j) {
    return u(i, j) + 0.2F * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4 * u(i, j));
  });
});

constexpr auto loss = el::fuse([](auto u, auto target) {
  for (int n = 0; n < 10; ++n) u = diffuse(u);
  return el::nn::mse_loss(u, target);
});

}  // namespace

namespace bench {

step prepare_step(request& r) {
  const auto target = r.next<2>(), start = r.next<2>();
  return prepared(r, r.next<2>(), el::grad(loss)(start, target));
}

}  // namespace bench
