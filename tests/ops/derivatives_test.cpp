// The forms of `grad`, `vjp` and `jvp`, and their values where a formula alone would not settle them.
#include <array>
#include <cmath>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/differences.hpp"

namespace {

using namespace support;
using vector = el::tensor<float, 1>;

template <class Scale, class Shift>
struct line_of_fit {
  Scale scale;
  Shift shift;
};

TEST_CASE("at zeros, ties and infinities a gradient has JAX's value") {
  constexpr auto slopes = el::fuse([](auto x, auto zeros, auto tied, auto places) {
    const auto product = [](auto v) { return el::prod(v, el::axis<-1>); };
    return el::tuple(
        slope([](auto v) { return el::pow(v, 0); }, x), slope([](auto v) { return el::pow(v, 2); }, x),
        slope([](auto v) { return el::tanh(v); }, x), slope([](auto v) { return el::maximum(v, 0); }, x),
        slope([](auto v) { return el::sqrt(v); }, x), slope([](auto v) { return el::abs(v); }, x),
        slope([](auto v) { return el::logsumexp(v * 0 + 1000 + (v - el::stop_gradient(v))); }, x),
        slope(product, zeros), slope([](auto v) { return el::cumprod(v, el::axis<1>); }, zeros),
        slope([](auto v) { return el::max(v); }, tied),
        el::grad([&](auto v) { return el::sum(el::take(v, places)); })(tied));
  });
  const auto [power_0, power_2, tanh, maximum, sqrt, abs, logsumexp, prod, cumprod, max, take] =
      el::eval(slopes(vector{0, 100}, el::tensor<float, 2>{{3, 0, 4}, {0, 0, 4}}, vector{5, 2, 5},
                      el::tensor<int, 1>{1, 1, -1}));
  CHECK(contents(power_0) == line({0, 0}));
  CHECK(contents(power_2) == line({0, 200}));
  CHECK(contents(tanh) == line({1, 0}));
  CHECK(contents(maximum) == line({0.5, 1}));
  CHECK(contents(sqrt) == line({infinity, 0.05F}));
  CHECK(contents(abs) == line({1, 1}));
  CHECK(contents(logsumexp) == line({0.5, 0.5}));
  CHECK(contents(prod) == grid(2, 3, {0, 12, 0, 0, 0, 0}));
  CHECK(contents(cumprod) == grid(2, 3, {1, 15, 0, 1, 0, 0}));
  CHECK(contents(max) == line({0.5, 0, 0.5}));
  CHECK(contents(take) == line({0, 2, 1}));
}

TEST_CASE("a gradient has its argument's shape, whatever is broadcast at run time") {
  constexpr auto f = el::fuse([](auto a, auto b) { return el::sum(el::exp(a) * b) + el::sum(a * a); });
  using matrix = el::tensor<double, 2>;
  for (const auto& [rows, columns, others] :
       {std::array{2, 3, 1}, {2, 1, 2}, {1, 3, 4}, {1, 1, 4}, {1, 3, 0}}) {
    matrix a = smooth_sample(1, rows, columns), b = smooth_sample(2, others, 3), by_a, by_b;
    el::tensor<double, 0> value;
    const auto run = [&] {
      el::tie(value, by_a, by_b) = el::value_and_grad<0, 1>(f)(a, b);
      return value.item();
    };
    const array wanted_a = differences(a, run), wanted_b = differences(b, run);
    run();
    CHECK(contents<double>(by_a) == wanted_a);
    CHECK(contents<double>(by_b) == wanted_b);
  }
}

TEST_CASE("arguments may be structs, scalars and 16-bit floats, with further results") {
  constexpr auto misfit = el::fuse([](auto fit, auto x, auto count) {
    const auto y = fit.scale * x + fit.shift;
    return el::tuple(el::sum(y * y) / count, el::tuple(y, count + 1));
  });
  const line_of_fit<vector, double> fit{{1, 2}, 0.5};
  const el::tensor<el::bfloat16, 1> x{3, 4};
  const auto [results, gradients] = el::eval(el::value_and_grad<0, 1>(misfit, el::has_aux)(fit, x, 2));
  const auto& [by_fit, by_x] = gradients;
  CHECK(std::get<0>(results).item() == (3.5 * 3.5 + 8.5 * 8.5) / 2);
  CHECK(contents(std::get<0>(std::get<1>(results))) == line({3.5, 8.5}));
  CHECK(contents(by_fit.scale) == line({10.5, 34}));
  CHECK(by_fit.shift.item() == 12);
  CHECK(contents<el::bfloat16>(by_x) == line({3.5, 17}));
}

TEST_CASE("derivatives of scalars compose") {
  constexpr auto f = [](auto x) { return el::sin(x) * x; };
  const double first = el::grad(f)(2.0), third = el::grad(el::grad(el::grad(f)))(2.0);
  CHECK(std::abs(first - (std::sin(2.0) + 2 * std::cos(2.0))) < 1e-14);
  CHECK(std::abs(third - (-3 * std::sin(2.0) - 2 * std::cos(2.0))) < 1e-14);
  // The inner derivative is by its own argument, and not by the x that it captures.
  constexpr auto nested = [](auto x) { return x * el::grad([&](auto y) { return x + y; })(x); };
  CHECK(static_cast<double>(el::grad(nested)(3.0)) == 1);
}

TEST_CASE("a Hessian times a vector is the same in either order, through a scan") {
  static constexpr auto f = el::fuse([](auto w, auto xs) {
    const auto mixing = el::sin(el::expand_dims(w, el::axis<1>) + 2 * w);
    const auto [last, all] = el::scan(
        [&](auto h, auto x) {
          const auto next = el::tanh(el::matmul(mixing, h) + w * x - el::mean(h));
          return el::tuple(next, next * x);
        },
        w, xs);
    return el::sum(last * last) + el::sum(all);
  });
  constexpr auto products = el::fuse([](auto w, auto xs, auto v) {
    const auto [gradient, forward] = el::jvp<0>(el::grad(f))(w, xs, v);
    return el::tuple(f(w, xs), gradient, forward, std::get<1>(el::vjp<0>(el::grad(f))(w, xs, v)));
  });
  auto w = smooth_sample(1, 3), gradient = w, forward = w, backward = w;
  const auto xs = smooth_sample(2, 4, 3);
  auto v = smooth_sample(3, 3);
  el::tensor<double, 0> value;
  const auto run = [&] {
    el::tie(value, gradient, forward, backward) = products(w, xs, v);
    return value.item();
  };
  const array first = differences(w, run),
              second = differences(w, [&] {
                run();
                return gradient(0) * v(0) + gradient(1) * v(1) + gradient(2) * v(2);
              });
  run();
  CHECK(contents<double>(gradient) == first);
  CHECK(contents<double>(forward) == second);
  CHECK(contents<double>(backward) == second);
  v = smooth_sample(3, 2);
  CHECK_THROWS_WITH(run(),
                    Catch::Matchers::ContainsSubstring("jvp: a direction of shape (2,) does not match"));
}

TEST_CASE("a maximum in a scan is found again among terms that round otherwise") {
  // The product has a second use in the scan. In the derivative it has none, and is part of an FMA.
  constexpr auto f = el::fuse([](auto h, auto xs) {
    const auto step = [](auto c, auto x) {
      const auto product = c * x;
      return el::tuple(c / 4 * el::max(product + c) + product, el::_);
    };
    return el::sum(std::get<0>(el::scan(step, h, xs)));
  });
  auto h = smooth_sample(1, 5), gradient = h;
  const auto xs = smooth_sample(2, 12, 5);
  el::tensor<double, 0> value;
  const auto run = [&] {
    el::tie(value, gradient) = el::value_and_grad(f)(h, xs);
    return value.item();
  };
  const array wanted = differences(h, run);
  run();
  CHECK(contents<double>(gradient) == wanted);
}

}  // namespace
