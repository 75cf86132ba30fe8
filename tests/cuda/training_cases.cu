// Random numbers, a loss and an optimiser on the device, against the host.
#include <einloom/nn.hpp>

#include "cuda/cases.hpp"

using namespace einloom::cases;

template <class W, class B>
struct layer {
  W w;
  B b;
};

constexpr auto draw_all = el::fuse([](auto key) {
  return el::tuple(el::random::uniform<float>(key, 7, 45), el::random::integers<int>(key, {7, 45}, -3, 1000),
                   el::random::normal<float>(key, 7, 45), el::random::permutation(key, 37));
});

CASE("the device draws the numbers that the host does") {
  constexpr std::uint64_t key = 0x123456789;
  const auto [uniform, integers, normal, order] = el::eval(draw_all(key));
  std::tuple<el::cuda::tensor<float, 2>, el::cuda::tensor<int, 2>, el::cuda::tensor<float, 2>,
             el::cuda::tensor<el::index_t, 1>>
      found;
  el::tie(found) = draw_all(key);
  CHECK(close(std::get<0>(found), doubles_of(uniform), 0));
  CHECK(close(std::get<1>(found), doubles_of(integers), 0));
  CHECK(close(std::get<2>(found), doubles_of(normal), 1e-5));
  CHECK(close(std::get<3>(found), doubles_of(order), 0));
}

constexpr auto misfit = el::fuse([](auto p, auto x, auto labels, auto key) {
  return el::nn::cross_entropy(el::nn::dropout(x, key, 0.25) * p.w + p.b, labels);
});
constexpr auto train = el::fuse([](auto p, auto state, auto x, auto labels) {
  const auto [value, gradients] =
      el::value_and_grad(misfit)(p, x, labels, el::random::fold_in(7, state.step));
  return el::tuple(el::nn::adamw(p, gradients, state, 0.1), value);
});

template <class Space>
auto after_three_steps(const el::tensor<int, 1>& given) {
  using vector = el::tensor<float, 1, Space>;
  const auto x = el::to<Space>(random_tensor<float>(1, {5, 11}));
  const auto labels = el::to<Space>(given);
  layer<vector, vector> p{el::ones<float, Space>(11), el::zeros<float, Space>(11)};
  auto state = el::nn::adamw.start(p);
  auto value = el::zeros<float, Space>();
  const auto prepared = el::prepare(el::tie(p, state, value), train(p, state, x, labels));
  for (int n = 0; n < 3; ++n) prepared.run();
  CHECK(state.step.item() == 3);
  return p;
}

CASE("a prepared training step updates a struct in place") {
  const el::tensor<int, 1> labels{3, 10, -100, 0, 3};
  const auto expected = after_three_steps<el::host>(labels);
  el::tree_map([](const auto& found, const auto& wanted) { CHECK(close(found, doubles_of(wanted), 1e-4)); },
               after_three_steps<el::device>(labels), expected);
  CHECK(throws<el::index_error>("11", [] { after_three_steps<el::device>({3, 11, 0, 0, 0}); }));
}
