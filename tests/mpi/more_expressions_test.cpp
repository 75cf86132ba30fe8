// Many kinds of function, compiled for sharded operands and for plain ones. The results must agree.
#include <catch2/catch_test_macros.hpp>

#include <einloom/nn.hpp>

#include "mpi/ranks.hpp"

namespace ranks {
namespace {

/// `f` of `x`, split along `axes`, and of further plain arguments.
template <class F, class Axes, class X, class... Rest>
bool agrees(F f, Axes axes, const X& x, const Rest&... rest) {
  const small_limits limits;
  const auto wanted = el::eval(f(x, rest...));
  return near(el::mpi::all_gather(el::eval(f(el::mpi::scatter(x, axes, MPI_COMM_WORLD), rest...))), wanted,
              1e-4);
}

TEST_CASE("layers, split along the batch or across it") {
  const auto x = numbers<float>(1, 5, 3, 14, 9), w = numbers<float>(2, 4, 3, 3, 3);
  const auto b = numbers<float>(3, 4);
  constexpr auto block = el::fuse([](auto images, auto weights, auto bias) {
    return el::nn::max_pool2d(
        el::nn::relu(el::nn::conv2d(images, weights, bias, el::nn::conv_options{.padding = {1, 1}})), 2);
  });
  CHECK(agrees(block, el::axes<0, 2>, x, w, b));
  CHECK(agrees(block, el::axis<1>, x, w, b));
  constexpr auto attend = el::fuse([](auto q) { return el::nn::attention(q / 8, q / 8, q); });
  CHECK(agrees(attend, el::axis<2>, x));
  const auto gamma = numbers<float>(4, 9);
  CHECK(agrees([](const auto& v, const auto& g) { return el::nn::layer_norm(v, g, g, 1e-5F); }, el::axis<3>,
               x, gamma));
}

TEST_CASE("gradients with respect to sharded and to plain arguments") {
  constexpr auto loss = el::fuse([](auto w, auto x) { return el::mean(el::tanh(el::matmul(x, w) / 64)); });
  const auto x = numbers<float>(5, 23, 6), w = numbers<float>(6, 6, 4);
  CHECK(agrees([&](const auto& samples, const auto& weights) { return el::grad(loss)(weights, samples); },
               el::axis<0>, x, w));
  CHECK(agrees([&](const auto& weights, const auto& samples) { return el::grad(loss)(weights, samples); },
               el::axis<1>, w, x));
}

TEST_CASE("operations that move elements") {
  const auto x = numbers<double>(7, 17, 6);
  CHECK(agrees([](const auto& v) { return el::flip(v, el::axis<0>) + el::roll(v, 5, el::axis<0>); },
               el::axis<0>, x));
  CHECK(agrees([](const auto& v) { return el::reshape(v, 6, -1); }, el::axis<1>, x));
  CHECK(agrees([](const auto& v) { return el::concatenate(el::tuple(v, v * 2), el::axis<0>); }, el::axis<0>,
               x));
  CHECK(agrees([](const auto& v) { return v.slice(el::range(1, el::_, 3), 2); }, el::axes<0, 1>, x));
  CHECK(agrees([](const auto& v) { return el::cumsum(v, el::axis<0>); }, el::axis<0>, x));
  CHECK(agrees([](const auto& v) { return el::sort(v, el::axis<1>); }, el::axis<1>, x));
  CHECK(agrees([](const auto& v) { return el::median(v, el::axis<1>); }, el::axis<0>, x));
  CHECK(agrees([](const auto& v) { return el::diff(el::argsort(v, el::axis<1>), el::axis<0>); }, el::axis<0>,
               x));
  CHECK(mentions(el::explain(el::sort(el::mpi::scatter(x, el::axis<0>, MPI_COMM_WORLD), el::axis<1>)),
                 "sends 0 messages"));
  CHECK(agrees([](const auto& v) { return v - el::mean(v, el::axis<0>); }, el::axes<el::mpi::replicated, 0>,
               x));
}

TEST_CASE("random numbers do not depend on the blocks") {
  constexpr auto noisy = el::fuse([](auto x, auto key) { return el::nn::dropout(x, key, 0.5); });
  CHECK(agrees(noisy, el::axes<1, 0>, numbers<float>(8, 11, 13), 7));
}

TEST_CASE("a scan runs on each rank's samples") {
  constexpr auto recurrent = el::fuse([](auto xs, auto h, auto w) {
    const auto [last, all] = el::scan(
        [&](auto state, auto x) {
          auto next = el::tanh(el::matmul(state, w) / 16 + x);
          return el::tuple(next, next);
        },
        h, xs);
    return all;
  });
  const auto xs = numbers<float>(9, 4, 7, 5);
  const auto h = numbers<float>(10, 7, 5), w = numbers<float>(11, 5, 5);
  CHECK(agrees(recurrent, el::axis<1>, xs, h, w));
  CHECK(mentions(el::explain(recurrent(el::mpi::scatter(xs, el::axis<1>, MPI_COMM_WORLD), h, w)),
                 "sends 0 messages"));
  CHECK(agrees(recurrent, el::axis<2>, xs, h, w));
}

struct blur_tag {};

}  // namespace
}  // namespace ranks

template <>
struct el::schedule_traits<ranks::blur_tag, el::cpu> {
  static constexpr el::schedule value = el::schedule().compute_root("across").split("down", 0, 3);
};

namespace ranks {
namespace {

TEST_CASE("a schedule holds for each block") {
  constexpr auto blur = el::fuse<blur_tag>([](auto x) {
    auto u = el::extend(x, el::reflect);
    auto across = el::named<"across">(
        el::compute(x.shape(), [&](auto i, auto j) { return u(i, j - 1) + u(i, j + 1); }));
    auto v = el::extend(across, el::reflect);
    return el::named<"down">(
        el::compute(x.shape(), [&](auto i, auto j) { return v(i - 1, j) + v(i + 1, j); }));
  });
  const auto x = numbers<float>(12, 40, 20);
  CHECK(agrees(blur, el::axis<0>, x));
  CHECK(mentions(el::explain(blur(el::mpi::scatter(x, el::axis<0>, MPI_COMM_WORLD))), "2 kernels"));
}

}  // namespace
}  // namespace ranks
