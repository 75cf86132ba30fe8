// Derivatives: a backward scan, a scatter, a transposed stencil and the products of a layer.
#include <einloom/nn.hpp>

#include "cuda/cases.hpp"

using namespace einloom::cases;

namespace {

struct recurrent_loss {
  template <class Matrix, class Table, class Words>
  constexpr auto operator()(Matrix w, Table table, Words words, Matrix start) const {
    const auto step = [&](auto state, auto x) {
      return el::tuple(el::tanh(el::matmul(state, w) + x), el::_);
    };
    return el::sum(el::square(std::get<0>(el::scan(step, start, el::nn::embedding(words, table)))));
  }
};

struct smoothed_loss {
  template <class Image>
  constexpr auto operator()(Image image, Image target) const {
    const auto u = el::extend(image, el::edge);
    const auto smooth = el::compute(image.shape(), [&](auto i, auto j) { return u(i - 1, j) * u(i, j + 1); });
    return el::sum(el::square(smooth - target));
  }
};

}  // namespace

CASE("gradients through a scan and an embedding") {
  for (const el::index_t steps : {1, 6}) {
    const auto e = el::grad<0, 1>(recurrent_loss{})(
        random_tensor<float>(1, {24, 24}, -0.2, 0.2), random_tensor<float>(2, {9, 24}),
        random_tensor<int>(3, {steps, 5}, 0, 8), random_tensor<float>(4, {5, 24}));
    CHECK(matches(el::eval(e), e, 1e-4));
  }
}

CASE("the gradient of a stencil that is broadcast at run time") {
  for (const el::index_t rows : {1, 37}) {
    const auto e =
        el::grad(smoothed_loss{})(random_tensor<float>(1, {rows, 70}), random_tensor<float>(2, {37, 70}));
    CHECK(matches(el::eval(e), e, 1e-4));
  }
}
